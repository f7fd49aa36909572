"""A batch on Dask. Each target is one task, which talks to the coordinator through queues on the scheduler.

A task begins by fetching its target's journal, so one that Dask starts again after losing a worker simply resumes.
It sends each event back as it happens, and asks before each paid call. No disk and no environment is shared.
"""
