package hang

import (
	"fmt"
	"maps"
	"slices"

	"rankle/engine/judge/evidence"
	"rankle/engine/record"
	"rankle/stdlib/calls"
)

// neverMeet explains a disagreement over a group. It prefers an earlier dispute over members that blames other ranks:
// a rank that such a dispute holds back, or lets through, only seems to have skipped a group.
func (p *waitGraph) neverMeet(held []*waiter) *cause {
	found := p.disagreement(held)
	if found == nil || found.fault != record.ProgramsFault {
		return found
	}
	group, odd := p.firstDispute()
	if group == "" || len(common(odd, found.culprits)) > 0 {
		return found
	}
	earlier := p.membersDiffer(group)
	earlier.formerly = []string{"hang: " + found.signature}
	return earlier
}

// disagreement finds ranks that mean the same group, but do not agree on its name or its members.
func (p *waitGraph) disagreement(held []*waiter) *cause {
	for _, alike := range record.GroupBy(held, func(s *waiter) *meeting { return s.meeting }) {
		s := alike[0]
		mine, made := s.Ledger.Made(s.op.Group)
		if !made || s.op.Name == calls.InitGroup {
			continue
		}
		for _, other := range p.waitersOf(s.absent) {
			if p.twin(s, other) != "" {
				return p.namesDiffer(s)
			}
			theirs, made := other.Ledger.Made(s.op.Group)
			if made && !slices.Equal(theirs.Members, mine.Members) {
				return p.membersDiffer(s.op.Group)
			}
		}
		// With one name and two lists, each may find the other's address and still not connect.
		if calls.MakesGroup(s.op) && slices.ContainsFunc(p.waiters, func(other *waiter) bool {
			theirs, made := other.Ledger.Made(s.op.Group)
			return made && p.isIn(other.Rank.Rank, s.op.Group) && !slices.Equal(theirs.Members, mine.Members)
		}) {
			return p.membersDiffer(s.op.Group)
		}
	}
	return nil
}

// twin gives the name of the newest group that other made with the members of the group of s, in its place.
func (p *waitGraph) twin(s, other *waiter) string {
	if p.isIn(other.Rank.Rank, s.op.Group) {
		return ""
	}
	mine, _ := s.Ledger.Made(s.op.Group)
	twin, newest := "", int64(-1)
	for name, theirs := range other.Ledger.Groups() {
		ours, made := s.Ledger.Made(name)
		shared := made && slices.Equal(ours.Members, theirs.Members)
		if !shared && slices.Equal(theirs.Members, mine.Members) && (theirs.Seq > newest || (theirs.Seq == newest && name > twin)) {
			twin, newest = name, theirs.Seq
		}
	}
	return twin
}

func (p *waitGraph) namesDiffer(first *waiter) *cause {
	names := map[*waiter]string{}
	askers := where(p.waitersOf(p.members(first.op)), func(s *waiter) bool {
		if names[s] = p.twin(first, s); p.isIn(s.Rank.Rank, first.op.Group) {
			names[s] = first.op.Group
		}
		return names[s] != ""
	})
	nameOf := func(s *waiter) string { return names[s] }
	sides := record.GroupBy(askers, nameOf)
	making := func(s *waiter) evidence.Making {
		made, _ := s.Ledger.Made(names[s])
		return made
	}
	var phrases []string
	sameCalls := true
	for _, side := range sides {
		name, made := names[side[0]], making(side[0])
		phrases = append(phrases, fmt.Sprintf("%s it %q%s", record.RanksDo(numbers(side), "calls", "call"), name[:min(len(name), calls.ShortName)], made.At()))
		sameCalls = sameCalls && made.Local == making(first).Local && (made.Local || made.Seq == making(first).Seq)
	}
	found := &cause{
		kind: KindNeverMeet, signature: "the ranks never meet in new_group", culprits: oddRanks(askers, nameOf),
		summary: fmt.Sprintf("the ranks never meet in new_group of %s, because PyTorch gave the group different names: %s",
			calls.NameMembers(first.op.Members), calls.List(phrases)),
		fault: record.LibrarysFault,
		reason: "every rank made the calls that new_group asks for, " +
			"but the name depends on the groups that each rank made before, and use_local_synchronization lets those differ.",
	}
	if !sameCalls {
		found.signature += " after a skipped new_group"
		found.fault, found.reason = record.ProgramsFault, "every rank must call each new_group, in the same order and the same way, even for a group that leaves it out."
	}
	if !calls.MakesGroup(first.op) {
		found.details = append(found.details, record.Capital(p.tell(askers))+".")
	}
	return found
}

func (p *waitGraph) membersDiffer(group string) *cause {
	making := func(s *waiter) evidence.Making {
		made, _ := s.Ledger.Made(group)
		return made
	}
	askers := where(p.waiters, func(s *waiter) bool {
		_, made := s.Ledger.Made(group)
		return made
	})
	membersOf := func(s *waiter) string { return fmt.Sprint(making(s).Members) }
	sides := record.GroupBy(askers, membersOf)
	var phrases []string
	for _, side := range sides {
		made := making(side[0])
		phrases = append(phrases, fmt.Sprintf("%s asked for %s%s", record.NameRanks(numbers(side)), calls.NameMembers(made.Members), made.At()))
	}
	return &cause{
		kind: KindNeverMeet, signature: "mismatched members in new_group", culprits: oddRanks(askers, membersOf),
		summary: fmt.Sprintf("the ranks never meet in new_group #%d, because they list different members: %s", making(askers[0]).Seq, calls.List(phrases)),
		fault:   record.ProgramsFault,
		reason:  "every rank must call each new_group with the same members, in the same order, even for a group that leaves it out.",
	}
}

// firstDispute gives the odd ranks at the first ordinary new_group whose members the ranks list differently, if any.
// It gives the group's name too, if they all have the same one for it.
func (p *waitGraph) firstDispute() (group string, odd []int) {
	lists, names := map[int64]map[*waiter]string{}, map[int64][]string{}
	for _, s := range p.waiters {
		for name, made := range s.Ledger.Groups() {
			if made.Local || calls.InDefaultGroup(&record.Op{Group: name}) {
				continue
			}
			if lists[made.Seq] == nil {
				lists[made.Seq] = map[*waiter]string{}
			}
			lists[made.Seq][s] = fmt.Sprint(made.Members)
			names[made.Seq] = append(names[made.Seq], name)
		}
	}
	for _, seq := range slices.Sorted(maps.Keys(lists)) {
		listOf := func(s *waiter) string { return lists[seq][s] }
		if askers := where(p.waiters, func(s *waiter) bool { return listOf(s) != "" }); len(record.GroupBy(askers, listOf)) > 1 {
			if named := slices.Compact(names[seq]); len(named) == 1 {
				group = named[0]
			}
			return group, oddRanks(askers, listOf)
		}
	}
	return "", nil
}

// groupClues finds ranks that came to a collective without a new_group that another member makes before it.
func (q *Inquiry) groupClues(differing []calls.Part) (clues []clue) {
	for _, part := range differing {
		s := q.waiters[part.Rank]
		if !calls.IsCollective(part.Op) || s.Ledger.Unsure {
			continue
		}
		mine := newestGroup(s)
		for _, other := range q.waitersOf(q.meet(s.Rank, part.Op).absent) {
			isBehind := !other.Ledger.Unsure && other.Ledger.Count(evidence.SequenceOf(part.Op)) < part.Op.Seq
			if theirs := newestGroup(other); isBehind && theirs.Seq > mine.Seq {
				clues = append(clues, clue{[]int{part.Rank},
					fmt.Sprintf("it has not called the new_group%s, which rank %d calls before this collective", theirs.At(), other.Rank.Rank)})
			}
		}
	}
	return clues
}

// newestGroup gives the last new_group of a rank that every rank must call.
func newestGroup(s *waiter) (newest evidence.Making) {
	for _, made := range s.Ledger.Groups() {
		if !made.Local && made.Seq > newest.Seq {
			newest = made
		}
	}
	return newest
}

// oddRanks gives the ranks that are to blame when those that asked for a group differ in key.
func oddRanks(askers []*waiter, key func(*waiter) string) []int {
	odd, _ := calls.Odd(calls.Sides(askers, key))
	return numbers(odd)
}
