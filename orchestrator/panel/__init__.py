"""The review panel: a bounded loop of reviewers who try to break a change."""
