package hang

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rankle/engine/record"
)

// makingGroups builds a scene from each rank's member lists, written as digits. Every rank waits in its last new_group.
func makingGroups(ranks ...string) *scene {
	s := newScene(len(ranks))
	for rank, words := range ranks {
		lists := strings.Fields(words)
		for i, digits := range lists {
			state := finished
			if i == len(lists)-1 {
				state = inside
			}
			s.call(rank, "new_group", in(strconv.Itoa(i+1), digitRanks(digits)...), state)
			numbered := s.Ranks[rank].Ledger.Ops[i]
			numbered.Seq = int64(i + 1)
			s.Ranks[rank].Ledger.Add([]record.Op{numbered})
		}
	}
	return s
}

func TestARankThatAnothersWrongListHoldsBackHasSkippedNoGroup(t *testing.T) {
	const members, skipped = "hang: mismatched members in new_group", "hang: the ranks never meet in new_group after a skipped new_group"
	for _, c := range []struct{ ranks, signature, culprits string }{
		{"013 0123, 0123 0123, 0123 0123, 0123", members, "[0]"},
		{"0123, 0123 0123, 0123 0123, 013 0123", members, "[3]"},
		{"0123 0123, 013 0123, 0123, 0123", members, "[1]"},
		{"02 012, 012 012, 012", members, "[0]"},
		{"01, 012, 01 012", members, "[1]"},
		{"01 0123, 01 0123, 01 0123, 0123", skipped, "[3]"},
		{"01 012, 01 012, 012", skipped, "[2]"},
	} {
		out := makingGroups(strings.Split(c.ranks, ",")...).explain()
		if out.Signature != c.signature || fmt.Sprint(out.Culprits) != c.culprits {
			t.Errorf("%s: %s with culprits %v: %s", c.ranks, out.Signature, out.Culprits, out.Summary)
		}
	}
	if out := makingGroups("02 012", "012 012", "012").explain(); !slices.Contains(out.Formerly, skipped) {
		t.Errorf("a stored failure would not match: %q", out.Formerly)
	}
}

// Gloo lets some ranks through a group whose lists differ, so each may stop at any later group of its own.
func TestTheRankThatSkipsOrChangesAGroupIsACulpritWhereverTheRanksStop(t *testing.T) {
	random, judged := rand.New(rand.NewPCG(1, 2)), 0
	for range 4000 {
		world := 3 + random.IntN(2)
		everyone := "0123"[:world]
		list := func() string {
			return everyone[:random.IntN(world)] + everyone[world-random.IntN(2):]
		}
		agreed := []string{list(), list(), everyone, everyone}
		planted, at := random.IntN(world), random.IntN(2)
		changed := slices.Replace(slices.Clone(agreed), at, at+1, []string{list()}[:random.IntN(2)]...)
		if slices.Contains(agreed, "") || slices.Contains(changed, "") || changed[at] == agreed[at] {
			continue
		}
		var ranks []string
		for rank := range world {
			lists, stop := agreed, at+random.IntN(2)
			if rank == planted {
				lists = changed
			}
			for !strings.Contains(lists[stop], strconv.Itoa(rank)) {
				stop++
			}
			ranks = append(ranks, strings.Join(lists[:stop+1], " "))
		}
		if out := makingGroups(ranks...).explain(); out.Kind == KindNeverMeet {
			if judged++; !slices.Contains(out.Culprits, planted) {
				t.Fatalf("%q, planted on rank %d: culprits %v: %s", ranks, planted, out.Culprits, out.Summary)
			}
		}
	}
	if judged < 500 {
		t.Errorf("only %d scenes were of ranks that never meet", judged)
	}
}

func TestASkippedGroupTellsTheTwoSidesOfAMismatchApart(t *testing.T) {
	for _, c := range []struct {
		name     string
		members  []int
		culprits string
	}{
		{"rank 1 makes the group before the collective", nil, "[2]"},
		{"rank 1 has no part in the collective", []int{0, 2}, "[0 2]"},
	} {
		s, collective := newScene(3), in("default")
		if c.members != nil {
			collective = in("pair", c.members...)
		}
		s.call(0, "new_group", in("1", 1, 2), finished)
		s.call(0, "all_reduce", collective)
		s.call(1, "new_group", in("1", 1, 2), inside)
		s.call(2, "all_gather", collective)
		if out := s.explain(); out.Kind != KindMismatch || fmt.Sprint(out.Culprits) != c.culprits {
			t.Errorf("%s: %s with culprits %v: %s %q", c.name, out.Kind, out.Culprits, out.Summary, out.Details)
		}
	}
}
