"""Record runs, trajectories, searches and downloads."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _key_to(table: str, column: str, parent: str) -> sa.Column[int]:
    link = sa.ForeignKey(f"{parent}.id", name=f"fk_{table}_{column}")
    return sa.Column(column, sa.Integer(), link, nullable=False)


def upgrade() -> None:
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
        sa.UniqueConstraint("step", "name", name="uq_runs_step_name"),
    )
    op.create_table(
        "run_failures",
        _key_to("run_failures", "run_id", "runs"),
        _key_to("run_failures", "prompt_id", "prompts"),
        sa.Column("sample", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "prompt_id", "sample", name="pk_run_failures"),
    )
    op.create_table(
        "trajectories",
        _key_to("trajectories", "system_id", "systems"),
        _key_to("trajectories", "prompt_id", "prompts"),
        sa.Column("refined_prompt", sa.Text(), nullable=False),
        sa.Column("searched", sa.Boolean(), nullable=False),
        sa.Column("messages", sa.JSON(), nullable=False),
        sa.Column("searches", sa.JSON(), nullable=False),
        sa.Column("reward", sa.Double(), nullable=True),
        sa.Column("accepted", sa.Boolean(), nullable=True),
        sa.PrimaryKeyConstraint("system_id", "prompt_id", name="pk_trajectories"),
    )
    op.create_table(
        "recordings",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("reply", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_recordings"),
    )


def downgrade() -> None:
    for table in ("recordings", "trajectories", "run_failures", "runs"):
        op.drop_table(table)
