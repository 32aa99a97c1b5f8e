"""The study database: typed models and engine set-up."""
