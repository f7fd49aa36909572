"""What every worker shares: the job, its workspace, and the outcome and findings that it returns."""
