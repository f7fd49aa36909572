"""An analysis with something to say in every section."""

SUBJECT = "Move the orders table to the new schema"


def filled(**changes):
    return {
        "facts": [{"fact_id": "F1", "statement": "The orders table holds forty million rows."}],
        "hypotheses": [
            {
                "hypothesis_id": "H1",
                "statement": "A batched backfill finishes within one night.",
                "falsification_test": "Time ten batches on the staging copy.",
            }
        ],
        "alternatives": [
            {"alternative_id": "A1", "statement": "Convert each row lazily when it is read."},
            {"alternative_id": "A2", "statement": "Take the shop offline for an hour."},
        ],
        "hidden_dependencies": [{"dependency_id": "D1", "dependency": "The invoice export reads the old column."}],
        "second_order_risks": [
            {
                "risk_id": "R1",
                "risk": "Replicas fall behind.",
                "first_order_effect": "Customers see stale baskets.",
                "second_order_effect": "Support refunds orders that were placed twice.",
            }
        ],
        "contradictions": [{"contradiction_id": "C1", "contradiction": "We want no downtime and no dual writes."}],
        "open_questions": [{"question_id": "Q1", "question": "Who owns the invoice export?"}],
        "decision_criteria": [{"criterion_id": "K1", "criterion": "p99 < 200 ms"}],
        "cross_talk": {"tensions": ["Speed fights replication lag."], "blind_spots": "Nobody asked the finance team."},
        "premortem": {"story": "On Monday the export silently wrote empty totals, and nobody noticed for a week."},
        "targeted_recursion": {"focus": "D1", "sub_analysis": "The export needs a view that keeps the old name."},
        "synthesis": {"statement": "Backfill in batches behind a compatible view.", "references": ["F1", "H1", "D1"]},
    } | changes
