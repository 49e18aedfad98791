package hang

import (
	"fmt"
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
			var members []int
			for _, digit := range digits {
				members = append(members, int(digit-'0'))
			}
			state := finished
			if i == len(lists)-1 {
				state = inside
			}
			s.call(rank, "new_group", in(strconv.Itoa(i+1), members...), state)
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
