"""What MediaPipe's models find in a single picture."""
