"""Training a face embedder without identity labels: DINOv2, SimCLR, and a term that learns from tracks."""
