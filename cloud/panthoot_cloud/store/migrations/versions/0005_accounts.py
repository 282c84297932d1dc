"""Accounts and the delivery of alerts."""

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    pass
