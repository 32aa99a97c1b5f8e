"""One FastAPI app: the rating API, with the rater's page and the dashboard mounted on it."""
