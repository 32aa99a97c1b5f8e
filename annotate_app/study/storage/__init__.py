"""What lies on disk: image files, and the migrations of the database."""
