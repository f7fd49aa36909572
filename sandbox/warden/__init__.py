"""The warden: a small process that stands between the supervisor and one worker at a time.

It exists because no signal tells a process tree that its supervisor was killed. The warden holds one end of a socket,
and at end-of-file it kills everything below it. On Linux it adopts orphans, so `setsid` is no way out. Being
single-threaded, it may also run Python between fork and exec, and it is a parent that lasts: the parent-death signal
follows a thread, and trio's spawning threads end after ten idle seconds.

It is a pair of processes. The one that serves is the supervisor's grandchild, so it outlives a kill of the supervisor
together with its children.

It starts with `-I -S`, so this package imports the standard library alone.
"""
