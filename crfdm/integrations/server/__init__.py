"""What `crfdm serve` runs, on Starlette and uvicorn."""
