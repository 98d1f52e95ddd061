"""What a message's place in its conversation does to its rank."""

from wakeful_turns.memory.ranking import Candidate, rank


def passage(*ids, matched=(), asks=False):
    return [Candidate(row, "Ann", 5, matched, asks) for row in ids]


def test_a_statement_comes_before_a_later_question_with_the_same_words():
    passages = [passage(1, matched=[7]), passage(9, matched=[7], asks=True)]
    assert list(rank(passages, {7: 1.0}, {})) == [1, 9]


def test_of_two_messages_as_close_in_meaning_the_one_among_others_on_the_topic_wins():
    cosines = {1: 0.3, 2: 0.5, 3: 0.3, 7: 0.1, 8: 0.5, 9: 0.1}
    scores = rank([passage(1, 2, 3), passage(7, 8, 9)], {}, cosines)
    assert max(scores.values()) == scores[2] > scores[8]


def test_an_entry_that_stands_alone_keeps_all_of_its_closeness():
    cosines = {1: 0.5, 7: 0.5, 8: 0.5, 9: 0.5}
    scores = rank([passage(1), passage(7, 8, 9)], {}, cosines)
    assert scores[1] == scores[8]
