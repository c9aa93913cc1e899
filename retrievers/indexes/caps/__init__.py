"""The index of vectors: covers on the sphere, whose caps bound what boxes cannot."""
