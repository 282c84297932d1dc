"""What reviewers decide about people, and who decided last."""

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    pass
