"""What is stored of a drive's dreams."""
