"""Many audits with one pool and one budget, on this machine or on the workers of a Dask cluster."""
