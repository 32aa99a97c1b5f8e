"""The `generate` command: drawing a system's images with a diffusion pipeline."""
