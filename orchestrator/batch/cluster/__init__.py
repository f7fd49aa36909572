"""A batch on Dask. Each target is one task, which talks to the coordinator through queues on the scheduler.

A task begins by fetching its target's journal, so one that Dask starts again after losing a worker simply resumes.
It sends each event back as it happens, and asks before each paid call. No disk and no environment is shared.

A task sends `(sender, updates, question)` through its `link`, and its `service` replies `(go_on, answer)`. An update
and a question are each a name followed by arguments, in plain values that Dask's queues can carry.

    Question                    Answer
    begin VERSION               The budget in words. The run folder is now the archive.
    offer FOLDER_DIGEST         Whether the worker needs a copy of the target. If so, that is now the archive.
    read OFFSET                 The archive's next chunk; empty at its end.
    admit TICKET ESTIMATE       An `Admission`. With GO, the estimate is reserved under the ticket.
    go on TICKET                Whether the batch's budget lets that call go on.
    poll                        None. It is asked to deliver updates, and to learn of a stop.
    sync                        The same, once the journal is on disk.

    Update
    charge TICKET USAGE, release TICKET, learn USAGE        As the methods of `Budget`.
    spend LINE, event LINE                                  A journal line.
    file JOB NAME DATA                                      An artifact or log of a job.
"""
