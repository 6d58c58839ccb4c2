"""The Live tab that three modules share."""
