package hang

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rankle/engine/record"
)

// written reads a call: its name, then any of >PEER, /GROUP, *ELEMENTS and #TAG, then @LINE and perhaps .TURN.
// It has finished, unless it ends in ! for the call that the rank waits in, or in ~ for a dropped handle.
var written = regexp.MustCompile(`^(\w+)(?:>(\d+))?(?:/(\d+))?(?:\*(\d+))?(?:#(\d+))?@(\d+)(?:\.(\d+))?([!~]?)$`)

// staged builds the scene of a script from each rank's calls. A group is named by its members' digits.
// A rank that waits in none has returned, unless its last word is "sleep@LINE".
func staged(source string, ranks ...string) *scene {
	s := newScene(len(ranks))
	s.Sources.Files["a.star"] = strings.TrimPrefix(source, "\n")
	number := func(text string) int {
		n, _ := strconv.Atoi(text)
		return n
	}
	for rank, words := range ranks {
		for _, word := range strings.Fields(words) {
			m := written.FindStringSubmatch(word)
			if s.position(rank).Location = line(number(m[6])); m[1] == "sleep" {
				s.position(rank).State = record.Sleeping
				continue
			}
			s.call(rank, m[1], func(op *record.Op) {
				op.Location, op.Iteration, op.Tag = line(number(m[6])), int64(number(m[7])), number(m[5])
				if m[2] != "" {
					op.Peer = ptr(number(m[2]))
				}
				if m[3] != "" {
					op.Group, op.Members = m[3], digitRanks(m[3])
				}
				if m[4] != "" {
					op.Elements = ptr(int64(number(m[4])))
				}
				if m[8] != "!" {
					finished(op)
				}
				if m[8] == "~" {
					op.Async, op.Dropped, op.State = true, true, record.OpUnknown
				}
			})
		}
		if !strings.HasSuffix(words, "!") && !strings.Contains(words, "sleep") {
			s.exit(rank, 0)
		}
	}
	return s
}

func TestCulprits(t *testing.T) {
	const tie = "cannot tell which"
	for name, c := range map[string]struct {
		scene      *scene
		want, says string
	}{
		"a forgotten send, or a recv too many": {
			staged("if rank == 2:\n recv(0)\nbarrier()", "barrier@3!", "barrier@3!", "recv>0@2!"), "[0 2]", tie},
		"a branch keeps one of three from a call": {
			staged("if rank != 2 or step < 2:\n all_reduce(x)\nif rank == 0:\n send(2)\nif rank == 2:\n recv(0)",
				"all_reduce@2!", "all_reduce@2!", "recv>0@6!"), "[2]", "the condition at a.star:1"},
		"data keep it from the call": {
			staged("if wanted:\n all_reduce(x)\nif rank == 0:\n send(2)\nif rank == 2:\n recv(0)",
				"all_reduce@2!", "all_reduce@2!", "recv>0@6!"), "[2]", "passed over the all_reduce at a.star:2"},
		"a root that is held up before its own line": {
			staged("if rank != 2:\n gather(x)\nelse:\n recv(0)\n gather(x, parts)", "gather@2!", "gather@2!", "recv>0@4!"), "[0 2]", tie},
		"the same, under a test that cannot be read": {
			staged("if not is_root():\n barrier()\nif is_root():\n recv(0)\n barrier()", "barrier@2!", "barrier@2!", "recv>0@4!"), "[0 2]", tie},
		"a call after the others have returned": {
			staged("f()", "all_reduce@1!", "", ""), "[0]", "rank 0 is out of step"},
		"a call after the others have gone to sleep": {
			staged("if rank == 0:\n all_reduce(x)\nsleep(9)", "all_reduce@2!", "sleep@3", "sleep@3"), "[0]", "out of step"},
		"a lone sleeper": {
			staged("if rank == 1:\n sleep(9)\nall_reduce(x)", "all_reduce@3!", "sleep@2"), "[1]", "rank 1 never joined"},
		"one of two returns early": {
			staged("if rank == 1:\n return\nall_reduce(x)", "all_reduce@3!", ""), "[1]", "the condition at a.star:1"},
		"a barrier shows nothing": {
			staged("if rank == 0:\n all_reduce(x)\nbarrier()", "all_reduce@2!", "barrier@3!"), "[0 1]", tie},
		"one of two is left out by name": {
			staged("if rank != 1:\n all_reduce(x)\nbarrier()", "all_reduce@2!", "barrier@3!"), "[1]", "sets rank 1 apart"},
		"each of two has a branch of its own": {
			staged("if rank == 0:\n send(1)\nelse:\n recv(0)\n all_reduce(x)\nbarrier()", "send>1@2 barrier@6!", "recv>0@4 all_reduce@5!"), "[0 1]", tie},
		"two branches with different calls": {
			staged("if rank != 1:\n all_reduce(x)\nelse:\n barrier()", "all_reduce@2!", "barrier@4!"), "[0 1]", tie},
		"one of two does more in one step": {
			staged("if rank == 0 and step == 4:\n all_gather(x)\nall_reduce(x)", "all_gather@2!", "all_reduce@3!"), "[0]", "sets rank 0 apart"},
		"a line that does not spell its call": {
			staged("if rank == 0:\n model(x)\nbarrier()", "broadcast@2!", "barrier@3!"), "[0]", "sets rank 0 apart"},
		"a skip that went unnoticed": {
			staged("if rank != 1:\n all_reduce(x)\nall_reduce(y)\nbarrier()", "all_reduce@2 all_reduce@3!", "all_reduce@3 barrier@4!"), "[1]", "a.star:2"},
		"an argument of one step": {
			staged("x = ones(8 if rank == 1 and step == 0 else 4)\nsend(x) if rank else recv(x)", "recv>1@2!", "send>0*8@2!"), "[1]", "the choice at a.star:1"},
		"a send that earlier turns made": {
			staged("for i in r:\n barrier()\n f()\n g()", "barrier@2.1 send>1@3.1 barrier@2.2 barrier@2.3!", "barrier@2.1 recv>0@4.1 barrier@2.2 recv>0@4.2!"),
			"[0]", "in turn 2 of its loop it passed over the send at a.star:3"},
		"a method that data kept it from": {
			staged("def log(self):\n all_reduce(x)\nfor i in r:\n barrier()\n if bad: continue\n self.log()",
				"barrier@4.1 all_reduce@2.1 barrier@4.2 all_reduce@2.2!", "barrier@4.1 all_reduce@2.1 barrier@4.2 barrier@4.3!"), "[1]", "in turn 2"},
		"a send that is new": {
			staged("for i in r:\n barrier()\n f()", "barrier@2.1 barrier@2.2 send>1@3.2!", "barrier@2.1 barrier@2.2 barrier@2.3!"), "[0 1]", tie},
		"a size that was steady": {
			staged("for i in r:\n f()", "send>1@2.1 send>1@2.2 send>1*8@2.3!", "recv>0@2.1 recv>0@2.2 recv>0@2.3!"), "[0]", "changed the arguments"},
		"a size that may be meant to change": {
			staged("for i in r:\n f()", "send>1@2.1 send>1*8@2.2!", "recv>0@2.1 recv>0@2.2!"), "[0 1]", tie},
		"a longer loop": {
			staged("for i in range(3 if rank == 1 else 2):\n f()\nbarrier()", "recv>1@2.1 recv>1@2.2 barrier@3.2!", "send>0@2.1 send>0@2.2 send>0@2.3!", "barrier@3.2!"),
			"[1]", "another number of turns"},
		"a wrong peer": {
			staged("if rank == 0:\n send(2)\nif rank == 1:\n recv(0)\nbarrier()", "send>2@2!", "recv>0@4!", "barrier@5!"), "[0]", "never"},
		"a peer whose turn is still to come": {
			staged("if rank == 0:\n [send(r) for r in (2, 1)]\nif rank == 1:\n recv(0)\nbarrier()", "send>2@2!", "recv>0@4!", "barrier@5!"), "[0 2]", tie},
		"a wrong group on one line": {
			staged("all_reduce(x, group = g)", "all_reduce@1!", "all_reduce/12@1!", "all_reduce@1!"), "[1]", "rank 1 is out of step"},
		"any sender may have forgotten": {
			staged("if rank == 0:\n recv()\nbarrier()", "recv@2!", "barrier@3!", "barrier@3!"), "[0 1 2]", tie},
		"two pairs go wrong": {
			staged("f()", "all_reduce@1!", "all_reduce@1!", "", ""), "[0 1 2 3]", "never joined"},
	} {
		out := c.scene.explain()
		if text := out.Summary + "\n" + strings.Join(out.Details, "\n"); fmt.Sprint(out.Culprits) != c.want || !strings.Contains(text, c.says) {
			t.Errorf("%s: got %v, want %s and %q:\n%s", name, out.Culprits, c.want, c.says, text)
		}
	}
}

func TestWhatIsSaidOfMessages(t *testing.T) {
	const reorder = "batch_isend_irecv"
	for name, c := range map[string]struct {
		scene          *scene
		kind, culprits string
		says           string
	}{
		"both receive first": {staged("recv(1 - rank)\nsend(1 - rank)", "recv>1@1!", "recv>0@1!"), KindCycle, "[0 1]", reorder},
		"nobody sends":       {staged("recv()", "recv@1!", "recv@1!"), KindUnmatched, "[0 1]", "ranks 0-1 wait in receives that nobody sends to"},
		"nobody receives":    {staged("send(1 - rank)", "send>1@1!", "send>0@1!"), KindUnmatched, "[0 1]", "sends that nobody receives"},
		"the send lies behind": {
			staged("if ready:\n send(1 - rank)\nrecv(1 - rank)", "recv>1@3!", "recv>0@3!"), KindCycle, "[0 1]", "it was skipped"},
		"the tags differ": {staged("send(1) if rank == 0 else recv(0)", "send>1#7@1!", "recv>0@1!"), KindCycle, "[0 1]", "the same tag"},
		"the first of two handles is dropped": {
			staged("f()", "send>1@1~ send>1@1!", "recv>0@1~ recv>0@1!"), KindDroppedHandle, "[0 1]", "rank 1 dropped the handle of its irecv from rank 0"},
		"a collective after a dropped handle": {
			staged("f()", "send>1@1 barrier@1!", "recv>0@1~ barrier@1!"), KindDroppedHandle, "[1]", "no later call"},
	} {
		out := c.scene.explain()
		text := out.Summary + "\n" + strings.Join(out.Details, "\n")
		if out.Kind != c.kind || fmt.Sprint(out.Culprits) != c.culprits || out.Fault != record.ProgramsFault ||
			!strings.Contains(text, c.says) || strings.Contains(text, reorder) != (c.says == reorder) {
			t.Errorf("%s: got %s %v:\n%s", name, out.Kind, out.Culprits, text)
		}
	}
}

func TestADroppedHandleStillMatchesItsOldSignature(t *testing.T) {
	s := staged("f()", "send>1@1 barrier@1!", "recv>0@1~ barrier@1!")
	s.position(1).CPU = 1
	if out := s.explain(); !slices.Equal(out.Formerly, []string{"hang: in barrier, which every member has joined", "timeout"}) {
		t.Errorf("%q was formerly %q", out.Signature, out.Formerly)
	}
}

func TestAWrongValueFromCallsThatFit(t *testing.T) {
	for name, c := range map[string]struct {
		scene *scene
		want  string
	}{
		"all ranks run alike": {staged("broadcast(x)", "broadcast@1", "broadcast@1", "broadcast@1"), "[0]"},
		"the sender":          {staged("f()", "recv>2@1", "", "send>0@1"), "[0 2]"},
		"a member on another line": {
			staged("if a:\n broadcast(x)\nbroadcast(y)", "broadcast@2", "broadcast@2", "broadcast@3"), "[0 2]"},
		"a member that a branch left out": {
			staged("if rank != 2:\n broadcast(x)\nbroadcast(y)", "broadcast@2", "broadcast@2", "broadcast@3"), "[2]"},
		"a member that came through another branch": {
			staged("def f():\n broadcast(x)\nif rank != 1:\n f()\nf()", "broadcast@2", "broadcast@2", "broadcast@2"), "[0 1]"},
	} {
		finder := c.scene.Ranks[0]
		if got := Inquire(c.scene.Trial, nil).Feeders([]int{0}, finder, &finder.Ledger.Ops[0]); fmt.Sprint(got.Culprits) != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
