"""What `import zarengine` offers."""
