"""The HTTP API and the workbench. They only translate requests and render results."""
