"""What `zarengine bench` runs."""
