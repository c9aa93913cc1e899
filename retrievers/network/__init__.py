"""The cross-covering network of Li, Zheng and Liu (2006)."""
