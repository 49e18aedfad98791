package hang

import (
	"fmt"
	"slices"

	"rankle/engine/judge/outline"
	"rankle/engine/record"
	"rankle/stdlib/calls"
)

// Blame is whom the calls show to be at fault. If a single rank is, it is among the Culprits.
type Blame struct {
	Culprits []int
	// Reasons are sentences that say why these ranks, or that they cannot be told apart.
	Reasons []string
}

// Lead begins a summary with the culprits, if it names only other ranks as absent.
func (b Blame) Lead(summary string, absent []int) string {
	if len(b.Culprits) == 0 || len(common(b.Culprits, absent)) > 0 {
		return summary
	}
	return record.RanksDo(b.Culprits, "is", "are") + " out of step; " + summary
}

// clue is a sign that one of some ranks is at fault. Its reason completes "Rank 2 is named because".
type clue struct {
	ranks  []int
	reason string
}

// Inquiry looks for the rank at fault, in the waits, the source and the ranks' histories.
type Inquiry struct {
	*waitGraph
	source *outline.Outline
}

func (p *waitGraph) inquire() *Inquiry { return &Inquiry{p, outline.Read(p.Sources, len(p.Ranks))} }

// inEveryCycle gives the ranks that every cycle of waits passes through. A rank that has done all
// its calls counts as waiting for those that have not: it may be the only one that is right.
func (q *Inquiry) inEveryCycle() (ranks []int, cyclic bool) {
	waiting := where(q.waiters, func(s *waiter) bool { return s.op != nil && len(s.absent) > 0 })
	behind, waitsFor := numbers(waiting), make([][]int, len(q.waiters))
	for i, s := range q.waiters {
		if waitsFor[i] = s.absent; s.op == nil && (hasReturned(s) || q.sleepsAtTheEnd(s, waiting)) {
			waitsFor[i] = behind
		}
	}
	ranks, cyclic = calls.InEveryCycle(waitsFor)
	// Any one of the others could have sent what such a receive waits for.
	for _, s := range waiting {
		if s.op.Name == calls.Recv && s.op.Peer == nil && slices.Contains(ranks, s.Rank.Rank) {
			ranks = record.Union(ranks, s.absent)
		}
	}
	return ranks, cyclic
}

func hasReturned(s *waiter) bool { return !s.Failed() && (s.Exit != nil || isLeaving(s)) }

// sleepsAtTheEnd reports whether s sleeps where every rank would, further down than a waiting one.
func (q *Inquiry) sleepsAtTheEnd(s *waiter, waiting []*waiter) bool {
	if s.Position.State != record.Sleeping || len(waiting) == 0 {
		return false
	}
	asleep, called := q.wayTo(s, s.Position.Location), q.wayTo(waiting[0], waiting[0].op.Location)
	order, loops := outline.Order(asleep, called)
	return order > 0 && loops == 0 && len(q.source.Guards(asleep)) == 0
}

// wayTo gives how the rank came to a line at which it may still stand.
func (q *Inquiry) wayTo(s *waiter, at record.Location) outline.Way {
	var stack []record.Frame
	if s.Raised != nil {
		stack = s.Raised.Frames
	} else if s.Stacks != nil && len(s.Stacks.Python) > 0 {
		stack = s.Stacks.Python[0]
	}
	return q.source.SureWay(at, stack)
}

// blameAbsence is for calls that lack some ranks. Those may have skipped the call, or be held up by another's fault.
func (q *Inquiry) blameAbsence(absent []int) Blame {
	if survivors := q.survivors(); len(survivors) > 0 {
		return Blame{Culprits: survivors}
	}
	suspects, cyclic := q.inEveryCycle()
	switch {
	case !cyclic:
		return Blame{Culprits: absent}
	case len(suspects) == 0:
		involved := where(q.waiters, func(s *waiter) bool { return s.op != nil || hasReturned(s) })
		odd, _ := calls.Odd(calls.Sides(involved, placeOf))
		return Blame{Culprits: record.Union(absent, numbers(odd))}
	}
	suspects = q.narrowByMessages(suspects)
	// One line can lead several ranks astray, but hardly most of them. A rank that waits for nobody is its own cause.
	sides := record.GroupBy(q.waitersOf(absent), placeOf)
	if len(sides) == 1 && len(absent) > 1 && 2*len(absent) <= len(q.waiters) && sides[0][0].op != nil {
		suspects = record.Union(suspects, absent)
	}
	suspects = record.Union(suspects, numbers(where(q.waitersOf(absent), func(s *waiter) bool {
		return s.op == nil && !hasReturned(s) && !s.Failed() && s.Position.State != record.Sleeping
	})))
	if d := q.firstDifference(); d != nil && calls.IsCollective(d.Sides[0][0].Op) {
		suspects = narrow(suspects, d.Culprits())
	}
	blame := q.tellApart(suspects, nil)
	if len(blame.Reasons) == 0 && !slices.Equal(blame.Culprits, record.Union(absent)) {
		blame.Reasons = []string{named(blame.Culprits, "it alone is out of step: the other ranks' calls fit each other")}
	}
	return blame
}

// placeOf is the line of the call that holds a rank, if one does.
func placeOf(s *waiter) (at record.Location) {
	if s.op != nil {
		at = s.op.Location
	}
	return at
}

// blameDifference is for calls that do not match.
func (q *Inquiry) blameDifference(d *calls.Difference) Blame {
	if _, tied := calls.Odd(d.Sides); !tied {
		return Blame{Culprits: d.Culprits()}
	}
	inCycles, _ := q.inEveryCycle()
	return q.tellApart(narrow(d.Culprits(), inCycles), slices.Concat(d.Sides...))
}

// tellApart picks among ranks of which any may be at fault. differing are the calls that do not match, if any.
func (q *Inquiry) tellApart(suspects []int, differing []calls.Part) Blame {
	if len(suspects) < 2 {
		return Blame{Culprits: suspects}
	}
	troubled := differing
	for _, s := range q.waitersOf(suspects) {
		if s.op != nil {
			troubled = append(troubled, calls.Part{Rank: s.Rank.Rank, Op: s.op})
		}
	}
	blame := follow(slices.Concat(q.groupClues(differing), q.branchClues(suspects, troubled), q.orderClues(), q.boundClues(suspects), q.habitClues(suspects)), suspects)
	if len(blame.Culprits) == 0 {
		blame.Culprits = suspects
	}
	if len(blame.Culprits) > 1 {
		blame.Reasons = []string{calls.CannotTell(blame.Culprits)}
	}
	return blame
}

// follow gives the suspects that clues point to. Clues that disagree are all followed.
func follow(clues []clue, suspects []int) (blame Blame) {
	for _, c := range clues {
		ranks := common(c.ranks, suspects)
		if more := record.Union(blame.Culprits, ranks); len(more) > len(blame.Culprits) && len(ranks) < len(suspects) {
			blame.Culprits, blame.Reasons = more, append(blame.Reasons, named(ranks, c.reason))
		}
	}
	return blame
}

func named(ranks []int, reason string) string {
	return fmt.Sprintf("%s named because %s.", record.Capital(record.RanksDo(ranks, "is", "are")), reason)
}

func common(a, b []int) []int {
	return slices.DeleteFunc(record.Union(a), func(rank int) bool { return !slices.Contains(b, rank) })
}

// narrow keeps the suspects that are among the others too, if any is.
func narrow(suspects, others []int) []int {
	if both := common(suspects, others); len(both) > 0 {
		return both
	}
	return suspects
}
