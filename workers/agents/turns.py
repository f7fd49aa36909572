"""What a reviewer is told about its limit of turns, so that it answers before the limit costs the review."""

LAST_TURN = "You have no tool calls left. Reply now, and say in the summary what you could not examine."
RAN_OUT = "the model was made to answer when its turns ran out; raise --max-turns"
GO_ON = "The connection was interrupted. Go on with the review from where you were."


def limit_told(max_turns: int) -> str:
    return f"You have {max_turns} turns, and the last is for your reply. One turn may hold several tool calls."
