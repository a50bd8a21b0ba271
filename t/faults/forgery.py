"""Shows that the reconciliation can fail: each rule meets a breach of it."""

import copy
from collections.abc import Callable, Iterator

import books as rules
from books import CAP, ENDS, Arrival, Books, Event, Rule


def first(books: Books, agent: str) -> Arrival:
    return next(a for a in books.arrivals if a.agent == agent)


def event(books: Books, *types: str) -> Event:
    return next(e for e in books.events if e.type in types)


def more_hops(books: Books) -> None:
    books.arrivals += (first(books, "counter")._replace(call=str(n))
                       for n in range(CAP))


def too_small_a_gap(books: Books) -> None:
    books.arrivals.append(first(books, "bank")._replace(call="unheard of"))
    books.events.append(Event(len(books.events) + 1, "store.gap", "", "", 1))


FORGERIES: list[tuple[Rule, Callable[[Books], object]]] = [
    (rules.admitted_on_record,
     lambda b: b.events.remove(event(b, "mesh.call.admitted"))),
    (rules.admitted_on_record,
     lambda b: b.events.append(event(b, "mesh.call.admitted"))),
    (rules.ended_once, lambda b: b.events.remove(event(b, *ENDS))),
    (rules.ended_once, lambda b: b.events.append(event(b, *ENDS))),
    (rules.losses_announced, too_small_a_gap),
    (rules.losses_announced, lambda b: b.events.pop(0)),
    (rules.successes_genuine, lambda b: b.proofs.pop(b.successes[0][1])),
    (rules.caps_held, more_hops),
    (rules.caps_held, lambda b: b.arrivals.extend([first(b, "flaky")] * 3)),
    (rules.never_twice, lambda b: b.arrivals.append(first(b, "bank"))),
    (rules.never_twice, lambda b: b.arrivals.append(first(b, "biller"))),
    (rules.never_twice, lambda b: b.arrivals.append(first(b, "counter"))),
    (rules.once_per_approval, lambda b: b.approved.clear()),
    (rules.once_per_approval,
     lambda b: b.arrivals.append(first(b, "treasury"))),
    (rules.no_false_doubt,
     lambda b: b.events.append(b.events[0]._replace(code="StepUnknown"))),
    (rules.tickets_kept, lambda b: b.kept_tickets.popitem()),
    (rules.letters_kept, lambda b: b.kept_letters.pop(min(b.letters))),
    (rules.decisions_kept, lambda b: b.kept_items.pop(b.decisions[0][0])),
    (rules.decisions_kept, lambda b: b.decisions.append(b.decisions[0])),
    (rules.kept_answering, lambda b: b.probes.append((502, 0.0))),
    (rules.kept_answering, lambda b: b.verdicts.update(["0"])),
    (rules.nothing_crashed,
     lambda b: b.log.append("[alert] worker process 1 exited on signal 9")),
]


def unnoticed(books: Books) -> Iterator[str]:
    """Takes books that are in order."""
    for rule in set(rules.RULES) - {rule for rule, _ in FORGERIES}:
        yield f"{rule.__name__} has no forgery"

    for number, (rule, forge) in enumerate(FORGERIES, 1):
        forged = copy.deepcopy(books)
        forge(forged)

        if not any(rule(forged)):
            yield f"{rule.__name__} missed forgery {number}"
