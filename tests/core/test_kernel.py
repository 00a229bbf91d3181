from dataclasses import replace

import pytest

from rx.core import events as ev
from rx.core.errors import ImpossibleEvent, StoreError
from rx.core.interrupt import Interrupted
from rx.core.kernel import Record, decide
from rx.core.state import State, fold
from tests.support.fakes import Advice, Rig, failure, finish, said, settings, use

PASS, FAIL = ("ok", "fine"), ("error", "1 failed")
CTRL_C = ev.StopRequested("interrupted", "Stopped.", "SIGINT")


def run(command):
    return use("exec", command=command)


def user(text):
    return ev.MessageAdded(text, "user")


class TestDone:
    def test_without_a_check_it_is_not_verified(self):
        outcome = Rig(finish("It works.")).start()
        assert outcome == ev.RunStopped("done", "It works.", verified=False, explicit_done=True)

    def test_a_failing_check_goes_back_to_the_model(self):
        rig = Rig(finish(), finish(), checks=[FAIL, PASS])
        assert rig.start(check="make test").verified
        assert "`make test` gave:\n1 failed" in rig.texts()[-1]
        assert rig.ran == ["make test", "make test"]

    def test_giving_up_runs_no_check(self):
        rig = Rig(finish("No way.", success=False))
        outcome = rig.start(check="make test")
        assert (outcome.reason, outcome.summary, outcome.verified) == ("failed", "No way.", False)
        assert rig.ran == []

    @pytest.mark.parametrize("done_first", [True, False])
    @pytest.mark.parametrize("bad", [run("false"), use("nope", fault="Unknown tool.")])
    def test_beside_a_failed_call_it_is_refused(self, bad, done_first):
        both = [use("done", summary="early"), bad]
        rig = Rig(said("", *(both if done_first else both[::-1])), finish("later"))
        assert rig.start().summary == "later"
        assert "Refused" in rig.texts()[-1]

    def test_the_check_runs_after_every_other_call_of_the_reply(self):
        rig = Rig(said("", use("done", summary="s"), run("build")), checks=[PASS])
        assert rig.start(check="test").verified
        assert rig.ran == ["build", "test"]

    def test_a_second_done_in_one_reply_changes_nothing(self):
        rig = Rig(said("", use("done", summary="a"), use("done", summary="b", success=False)))
        assert rig.start().summary == "a"
        assert rig.results == [("done", "ok"), ("done", "cancelled")]

    def test_a_done_with_wrong_arguments_does_not_end_the_run(self):
        rig = Rig(said("", use("done", fault="summary is missing")), finish("now"))
        assert rig.start().summary == "now"

    def test_a_model_cannot_pass_the_check_by_calling_it(self):
        forged = use("check", fault="Unknown tool.", command="true")
        rig = Rig(said("", forged), finish(), finish(success=False), checks=[FAIL])
        assert rig.start(check="true").reason == "failed"


class TestPlainReplies:
    def test_the_second_counts_as_done_and_the_first_stays_in_the_answer(self):
        rig = Rig(said("It is 42."), said("That is all."))
        outcome = rig.start()
        assert (outcome.summary, outcome.explicit_done) == ("It is 42.\n\nThat is all.", False)
        assert "call `done`" in rig.texts()[-1]

    def test_the_first_stays_in_the_answer_of_an_explicit_done(self):
        assert Rig(said("It is 42."), finish("Told.")).start().summary == "It is 42.\n\nTold."

    def test_a_repeated_answer_is_given_once(self):
        assert Rig(said("It is 42."), said("It is 42.")).start().summary == "It is 42."

    def test_work_in_between_starts_the_count_again(self):
        rig = Rig(said("Looking."), said("", run("ls")), said("Found."), finish("End."))
        assert rig.start().summary == "Found.\n\nEnd."

    @pytest.mark.parametrize("void", [said(""), said(" \n"), said("It is", cut_off=True)])
    def test_an_empty_or_cut_off_reply_never_counts(self, void):
        rig = Rig(void, void, said("Text."), void, finish("End."))
        assert rig.start().summary == "Text.\n\nEnd."

    def test_a_cut_off_reply_runs_nothing_and_the_model_is_told(self):
        rig = Rig(said("", run("ls"), run("rm -r"), cut_off=True), finish())
        rig.start()
        assert rig.ran == []
        assert "cut off" in rig.texts()[-1]

    def test_it_is_held_to_the_check(self):
        rig = Rig(said("a"), said("b"), said("c"), said("d"), checks=[FAIL, PASS])
        outcome = rig.start(check="test")
        assert (outcome.summary, outcome.verified) == ("c\n\nd", True)
        assert "1 failed" in rig.texts(2)[-1]

    def test_without_reminders_the_first_ends_the_run(self):
        assert Rig(said("42")).start(remind=False).summary == "42"


class TestCheckFirst:
    def test_a_pass_needs_no_model(self):
        rig = Rig(checks=[PASS])
        assert rig.start(check="test", check_first=True).verified
        assert rig.requests == []

    def test_a_failure_is_in_the_first_request(self):
        rig = Rig(finish(), checks=[FAIL, PASS])
        assert rig.start(check="test", check_first=True).verified
        assert "1 failed" in rig.texts(0)[-1]


class TestLimits:
    def test_steps_count_across_resumes_until_the_user_speaks(self):
        rig = Rig(*(said("", run(f"step {n}")) for n in range(9)))
        assert rig.start(max_steps=2).reason == "limit"
        assert (rig.resume().reason, len(rig.ran)) == ("limit", 2)
        rig.resume(settings(max_steps=3))
        assert len(rig.ran) == 3
        rig.resume(user("go on"))
        assert len(rig.ran) == 6

    def test_the_last_step_may_finish(self):
        assert Rig(finish(), checks=[PASS]).start(max_steps=1, check="t").reason == "done"

    def test_failed_requests_are_no_steps(self):
        rig = Rig(failure(0.5), failure(1), finish())
        assert rig.start(max_steps=1).reason == "done"

    def test_a_final_failure_can_be_resumed(self):
        rig = Rig(failure(), finish())
        assert rig.start() == ev.RunStopped("model_error", "It broke.", retryable=True)
        assert rig.resume().reason == "done"


class TestGates:
    def test_a_denied_call_is_a_result(self):
        rig = Rig(said("", run("push"), run("ls")), finish(), gate={"push": "deny"})
        rig.start()
        assert rig.ran == ["ls"]
        assert rig.results[0] == ("exec", "denied")
        assert "It is risky." in rig.texts()[2]

    @pytest.mark.parametrize(("approved", "ran"), [(True, ["push", "ls"]), (False, ["ls"])])
    def test_asking_parks_the_run_until_it_is_answered(self, approved, ran):
        rig = Rig(said("", run("push"), run("ls")), finish(), gate={"push": "ask"})
        assert rig.start().reason == "waiting"
        assert (rig.resume().reason, rig.ran) == ("waiting", [])
        rig.post(ev.ApprovalAnswered("c1", approved))
        assert (rig.resume().reason, rig.ran) == ("done", ran)

    def test_an_approval_covers_only_its_own_call(self):
        rig = Rig(said("", run("push"), run("push")), gate={"push": "ask"})
        rig.start()
        rig.post(ev.ApprovalAnswered("c1", True))
        rig.post(ev.ApprovalAnswered("c2", True))
        assert (rig.resume().reason, rig.ran) == ("waiting", ["push"])

    def test_a_gate_can_refuse_done(self):
        rig = Rig(finish(), gate={"done": "deny"})
        assert rig.start(max_steps=1).reason == "limit"


class TestMessages:
    def test_one_sent_during_a_call_follows_all_results(self):
        rig = Rig(said("", run("a"), run("b")), finish())
        rig.during_call = lambda call: call.id == "c1" and rig.post(user("use tabs"))
        rig.start()
        assert rig.texts()[2:] == ["output of a", "output of b", "use tabs"]

    def test_one_sent_to_a_parked_run_waits_for_the_results(self):
        rig = Rig(said("", run("push"), use("done", summary="s")), finish(), gate={"push": "ask"})
        rig.start()
        rig.post(ev.ApprovalAnswered("c1", True))
        rig.resume(user("also tag it"))
        assert rig.results[1] == ("done", "error")
        assert rig.texts()[-1] == "also tag it"

    def test_one_sent_during_the_check_keeps_the_goal_going(self):
        rig = Rig(finish("first"), finish("second"), checks=[PASS, PASS])
        rig.during_call = lambda call: len(rig.ran) == 1 and rig.post(user("one more thing"))
        assert rig.start(check="test").summary == "second"
        assert rig.ran == ["test", "test"]

    def test_one_sent_at_the_last_moment_is_not_left_in_the_inbox(self):
        def post_late(state):
            if state.ending and len(rig.requests) == 1:
                rig.post(user("wait!"))
            return ()

        rig = Rig(finish("first"), finish("second"), advisers=[Advice(post_late)])
        assert rig.start().summary == "second"

    def test_one_continues_a_finished_goal(self):
        rig = Rig(finish("first"), finish("second"))
        rig.start()
        assert rig.resume(user("more")).summary == "second"


class TestCompaction:
    def compacting(self, how):
        advice = Advice(lambda state: [how] if state.calls_made == 4 else ())
        steps = [said("", run(c), blocks=[{"signature": c}]) for c in "abc"]
        rig = Rig(*steps, finish(), advisers=[advice])
        rig.during_call = lambda call: call.id == "c1" and rig.post(user("use tabs"))
        rig.replies.insert(0, said("", run("first")))
        return rig

    def test_a_summary_replaces_old_steps_but_not_the_users_words(self):
        rig = self.compacting(ev.ContextCompacted(drop=8, summary="Ran a and b."))
        rig.start()
        assert rig.texts() == ["the goal", "use tabs", "Ran a and b.", "", "output of c"]
        assert rig.requests[-1].messages[-2].blocks == [{"signature": "c"}]

    def test_old_output_and_blocks_can_go_alone(self):
        rig = self.compacting(ev.ContextCompacted(outputs={"c2": "[dropped]"}, drop_blocks=True))
        rig.start()
        assert rig.texts()[5:8] == ["[dropped]", "", "output of b"]
        assert not any(message.blocks for message in rig.requests[-1].messages)

    @pytest.mark.parametrize("drop", [2, 99, -1])
    def test_it_cannot_part_a_call_from_its_result(self, drop):
        with pytest.raises(ImpossibleEvent, match="no step"):
            self.compacting(ev.ContextCompacted(drop=drop)).start()

    def test_it_rescues_a_request_that_was_too_long(self):
        shorten = Advice(lambda s: [ev.ContextCompacted(drop=3, summary="S")] if s.failure else ())
        rig = Rig(said("", run("a")), failure(kind="overflow"), finish(), advisers=[shorten])
        assert rig.start().reason == "done"
        assert rig.texts() == ["the goal", "S"]


class TestSettings:
    def test_an_adviser_can_change_the_model(self):
        other = Advice(lambda s: [replace(s.settings, model={"name": "big"})] if s.failure else ())
        rig = Rig(failure(), finish(), advisers=[other])
        rig.start()
        assert [request.model["name"] for request in rig.requests] == ["m", "big"]
        assert len({e.digest for e in rig.log if isinstance(e, ev.ModelRequested)}) == 2

    def test_a_changed_check_does_not_inherit_the_old_ones_pass(self):
        def hang_up(call):
            raise Interrupted(CTRL_C)

        rig = Rig(finish(), finish(success=False), checks=[FAIL])
        rig.during_call = hang_up
        rig.start(check="old")
        rig.run = lambda call, **_: ev.ToolFinished(
            call.id, *(PASS if call.args["command"] == "old" else FAIL)
        )
        assert rig.resume(settings(check="new")).reason == "failed"

    def test_newer_rules_are_refused_by_name(self):
        with pytest.raises(StoreError, match="rules 2"):
            fold(State(), settings(rules=2))


class TestStops:
    def test_an_advisers_stop_ends_the_run(self):
        stop = ev.StopRequested("limit", "Out of money.", "budget")
        rig = Rig(said("", run("a")), advisers=[Advice(lambda s: [stop] if s.steps else ())])
        assert rig.start() == ev.RunStopped("limit", "Out of money.", source="budget")

    def test_a_driver_can_end_it_with_another_runs_outcome(self):
        stop = ev.StopRequested("done", "Met.", "attempts", verified=True, explicit_done=True)
        outcome = Rig(advisers=[Advice(lambda state: [stop])]).start()
        assert outcome == ev.RunStopped("done", "Met.", True, True, source="attempts")

    def test_an_interrupt_answers_the_calls_that_never_ran(self):
        rig = Rig(said("", run("a"), run("b"), use("done", summary="s")), finish())
        rig.during_call = lambda call: rig.interrupt.request(CTRL_C)
        assert rig.start().reason == "interrupted"
        assert [status for _, status in rig.results] == ["cancelled"] * 3
        assert (rig.resume().reason, rig.ran) == ("done", ["a"])

    def test_a_call_that_is_left_running_is_asked_after_on_resume(self):
        def hang_up(call):
            rig.during_call = lambda call: None
            raise Interrupted(CTRL_C)

        rig = Rig(said("", run("a"), run("b")), finish())
        rig.during_call = hang_up
        assert (rig.start().reason, rig.results) == ("interrupted", [])
        rig.resume()
        assert rig.results[:2] == [("exec", "unknown"), ("exec", "ok")]
        assert rig.ran == ["a", "b"]

    def test_a_lost_check_runs_again_but_not_for_ever(self):
        lost = ("unknown", "lost")
        assert Rig(finish(), checks=[lost, PASS]).start(check="t").verified
        rig = Rig(finish(), finish(success=False), checks=[lost] * 3)
        assert rig.start(check="t").reason == "failed"

    def test_a_failing_subscriber_fails_nothing(self):
        seen = []
        rig = Rig(finish(), subscribers=[lambda event: 1 / 0, seen.append])
        assert rig.start().reason == "done"
        assert [event.payload for event in seen] == rig.log


class TestFold:
    @pytest.mark.parametrize(
        "event",
        [
            said("unasked"),
            failure(),
            ev.ToolFinished("c1", "ok", ""),
            ev.ToolRequested("c1", "exec", {}),
            ev.CallReviewed("c1", "gate", "allow"),
            ev.GoalStarted("again", "/w"),
        ],
    )
    def test_an_impossible_event_is_refused_by_name(self, event):
        state = fold(fold(State(), ev.GoalStarted("g", "/w")), settings())
        with pytest.raises(ImpossibleEvent, match=event.type):
            fold(state, event)

    def test_unknown_types_and_fields_are_skipped(self):
        state = fold(fold(State(), ev.GoalStarted("g", "/w")), settings())
        assert fold(state, ev.payload_of("x.plugin", {"a": 1})) is state
        later = ev.payload_of("message.added", {"text": "t", "source": "user", "type": 1, "z": 2})
        assert later == user("t")

    def test_a_run_other_than_main_has_its_own_call_ids(self):
        state = State("attempt-2")
        for event in settings(), user("go"), ev.ModelRequested(""), said("", run("ls")):
            state = fold(state, event)
        assert decide(state) == Record(ev.ToolRequested("attempt-2.c1", "exec", {"command": "ls"}))

    def test_each_request_extends_the_last(self):
        rig = Rig(said("a"), said("", run("x")), said(""), finish())
        rig.start()
        for earlier, later in zip(rig.requests, rig.requests[1:], strict=False):
            assert all(a is b for a, b in zip(earlier.messages, later.messages, strict=False))
            assert len(later.messages) > len(earlier.messages)

    def test_a_long_history_needs_no_deep_recursion(self):
        state = fold(fold(State(), ev.GoalStarted("g", "/w")), settings())
        for _ in range(30_000):
            state = fold(state, ev.MessageAdded("note", "adviser"))
        assert len(state.history.messages()) == 30_001
        del state
