"""The partitions that a worker owns: where each is committed, and its claim in the journal."""

from streamart.errors import StreamartError
from streamart.model.fold import Model
from streamart.model.journal import Claim
from streamart.model.partition import Partition
from streamart.model.replay import is_made_anew
from streamart.worker.follower import Follower
from streamart.worker.log import Committed, Log, Poll, Transaction
from streamart.worker.stamp import Stamp, read_stamp, stamps_of
from streamart.worker.startup import require_same_model


def belongs_to_old_topic(partition: Partition, stamp: Stamp | None, model: Model | None) -> bool:
    """Kafka deletes a group's offsets with their topic, so without a stamp only the model can tell."""
    if stamp:
        return stamp.topic_id != partition.topic_id
    return model is not None and is_made_anew(model.progress, partition.topic, partition.topic_id)


class Ownership:
    def __init__(self, log: Log, follower: Follower, first_input: str) -> None:
        self._log, self._follower, self._first_input = log, follower, first_input
        self.committed: dict[Partition, int] = {}
        self.claims: dict[Partition, int] = {}
        self.published = 0  # category events, as far as this worker knows

    @property
    def stewarded(self) -> Partition | None:
        """The first input partition, if it is ours. Its owner does the chores that one worker should."""
        return next((each for each in self.committed if each[:2] == (self._first_input, 0)), None)

    def changed_by(self, poll: Poll) -> bool:
        return bool(poll.gained) or not poll.owned.issuperset(self.committed)

    def update(self, poll: Poll) -> None:
        """No commit may be in flight: its offsets would later overwrite the ones read here."""
        for partition in [each for each in self.committed if each not in poll.owned or each in poll.gained]:
            del self.committed[partition]
            self.claims.pop(partition, None)
        if not poll.gained:
            return
        journal, stamps = self._log.journal, stamps_of(poll.gained.values())
        require_same_model(stamps, self._follower.model.id, journal.name, journal.bounds()[1])
        for partition, (offset, metadata) in poll.gained.items():
            if belongs_to_old_topic(partition, read_stamp(metadata), self._follower.model):
                raise StreamartError(
                    f"Topic {partition.topic} was made anew, and what was unread in the old one is lost. "
                    "Stop the workers and run `streamart offsets repair` to read the new one from its start."
                )
            self.committed[partition] = offset
        self.published = max([self.published, *(stamp.published for stamp in stamps)])

    def forget(self) -> None:
        self.committed.clear()
        self.claims.clear()

    def unclaimed(self) -> list[Partition]:
        return [partition for partition in self.committed if partition not in self.claims]

    def claim(self, membership: object) -> None:
        """Claim what is new, and prove that it is still ours.

        Folding up to the claim shows every answer that earlier owners were given, and the fold refuses
        their lessons from then on. The commit fails for a worker that the group has already replaced.
        """
        partitions = self.unclaimed()
        self._follower.append(Claim(partitions))
        claim = self._follower.model.position - 1
        self._confirm({partition: self.committed[partition] for partition in partitions}, membership)
        self.claims.update(dict.fromkeys(partitions, claim))

    def _confirm(self, offsets: dict[Partition, int], membership: object) -> None:
        self._log.commit(Transaction(membership, [], self.stamped(offsets, self.published))).result()

    def stamped(self, offsets: dict[Partition, int], published: int) -> dict[Partition, Committed]:
        model = self._follower.model
        stamps = {
            topic_id: str(Stamp.of(model, published, topic_id))
            for topic_id in {partition.topic_id for partition in offsets}
        }
        return {
            partition: Committed(offset, stamps[partition.topic_id]) for partition, offset in offsets.items()
        }
