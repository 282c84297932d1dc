"""What `import panthoot` gives. It turns what people have into what the parts take, and their results into names."""
