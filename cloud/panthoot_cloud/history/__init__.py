"""Labels that people gave in other tools: reading them, finding their files, and making them decisions."""
