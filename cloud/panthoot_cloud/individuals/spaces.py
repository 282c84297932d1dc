"""The embedding spaces that HQ holds faces in."""

from sqlalchemy.orm import Session

from panthoot_cloud.store.tables import Space
from panthoot_core.protocol.messages import BadMessageError


def register_space(session: Session, name: str, dimensions: int) -> None:
    space = session.get(Space, name)
    if space is None:
        session.add(Space(name=name, dimensions=dimensions))
        session.flush()
    elif space.dimensions != dimensions:
        raise BadMessageError(f"embeddings of the space {name} have {space.dimensions} values, not {dimensions}")
