package inspect

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"rankle/engine/record"
	"rankle/engine/workflow/inspect/flight"
	"rankle/stdlib"
	"rankle/stdlib/calls"
)

// history lines up the calls of all dumps.
type history struct {
	world int
	dumps map[int]*flight.Dump
	// groups has each rank's groups by name. Members of one group share it.
	groups map[int]map[string]*group
	// forgetful ranks are awaited in a group of which their recorder has nothing left.
	forgetful []int
}

type group struct {
	name    string
	members []int
	// calls has each member's collectives by number, and last the highest number.
	calls map[int]map[int64]*flight.Call
	last  map[int]int64
	// absent remembers the answers of missing.
	absent map[int64][]int
}

// wait is the call that one rank is stuck in, and the ranks that it needs.
type wait struct {
	call  *flight.Call
	group *group
	needs []int
}

func newHistory(world int, dumps map[int]*flight.Dump, own folders) *history {
	h := &history{world: world, dumps: dumps, groups: map[int]map[string]*group{}}
	// Groups with different members may have one name, where each rank made only its own.
	byIdentity := map[string]*group{}
	for _, rank := range slices.Sorted(maps.Keys(dumps)) {
		h.groups[rank] = map[string]*group{}
		for i := range dumps[rank].Calls {
			call := &dumps[rank].Calls[i]
			g := h.groups[rank][call.Group]
			if g == nil {
				g = h.join(byIdentity, rank, call.Group)
			}
			call.Location, call.Via = own.place(call.Frames)
			if call.Members = dumps[rank].Members[call.Group]; !call.Message {
				g.calls[rank][call.Seq], g.last[rank] = call, max(g.last[rank], call.Seq)
			}
		}
	}
	return h
}

func (h *history) join(byIdentity map[string]*group, rank int, name string) *group {
	members := h.dumps[rank].Members[name]
	identity := name
	if name != calls.DefaultGroup {
		identity += fmt.Sprint(members)
	}
	g := byIdentity[identity]
	if g == nil {
		g = &group{name: name, members: slices.Clone(members), calls: map[int]map[int64]*flight.Call{}, last: map[int]int64{}, absent: map[int64][]int{}}
		if name == calls.DefaultGroup {
			g.members = record.Numbers(h.world)
		}
		byIdentity[identity] = g
	}
	if !slices.Contains(g.members, rank) {
		g.members = append(g.members, rank)
	}
	g.calls[rank], h.groups[rank][name] = map[int64]*flight.Call{}, g
	return g
}

// missing gives the members whose dumps show that they have not issued a collective.
func (h *history) missing(g *group, seq int64) []int {
	ranks, known := g.absent[seq]
	if known {
		return ranks
	}
	for _, member := range g.members {
		switch dump := h.dumps[member]; {
		case dump == nil || g.last[member] >= seq:
		case dump.Wrapped && g.last[member] == 0:
			if !slices.Contains(h.forgetful, member) {
				h.forgetful = append(h.forgetful, member)
			}
		default:
			ranks = append(ranks, member)
		}
	}
	g.absent[seq] = ranks
	return ranks
}

// waitOf finds the first call of a rank that has not finished. Where a dump does not say,
// that is the first which another member has not issued.
func (h *history) waitOf(rank int) *wait {
	dump := h.dumps[rank]
	for i := range dump.Calls {
		call := &dump.Calls[i]
		w := &wait{call: call, group: h.groups[rank][call.Group]}
		switch {
		case call.Message && call.State == record.OpIssued:
			if call.Peer != nil && h.dumps[*call.Peer] != nil && !h.answers(*call.Peer, rank, call) {
				w.needs = []int{*call.Peer}
			}
			return w
		case call.Message && call.State == record.OpUnknown && h.isUnanswered(rank, call):
			w.needs = []int{*call.Peer}
			return w
		case call.Message, call.State == record.OpFinished, dump.Backend == stdlib.Gloo && w.group.othersWentOn(rank, call.Seq):
		default:
			if w.needs = h.missing(w.group, call.Seq); len(w.needs) > 0 || call.State == record.OpIssued {
				return w
			}
		}
	}
	return nil
}

// othersWentOn reports whether all other members have ended a collective and issued the next.
// gloo retires a call only after the program has been let go, so a dump may still show it as open.
func (g *group) othersWentOn(rank int, seq int64) bool {
	return len(g.members) > 1 && !slices.ContainsFunc(g.members, func(member int) bool {
		call := g.calls[member][seq]
		return member != rank && (call == nil || call.State == record.OpIssued || g.last[member] == seq)
	})
}

// isUnanswered reports whether the peer has issued too few other halves to have one for this message.
// That can be counted only where neither recorder has overwritten anything.
func (h *history) isUnanswered(rank int, half *flight.Call) bool {
	if half.Peer == nil || h.dumps[*half.Peer] == nil || h.dumps[*half.Peer].Wrapped || h.dumps[rank].Wrapped {
		return false
	}
	other := flight.Route{Group: half.Group, Name: calls.Send, Peer: rank}
	if half.Name == calls.Send {
		other.Name = calls.Recv
	}
	return h.dumps[*half.Peer].Messages[other] < half.Nth
}

// mismatchedWaits finds the members of a collective in which they differ, where the dumps cannot
// say that it has finished. No rank need be behind for that: each may have issued as many calls as the others.
func (h *history) mismatchedWaits() map[int]*wait {
	waits, tried := map[int]*wait{}, map[*group]bool{}
	for _, rank := range slices.Sorted(maps.Keys(h.groups)) {
		for _, name := range slices.Sorted(maps.Keys(h.groups[rank])) {
			g := h.groups[rank][name]
			if tried[g] {
				continue
			}
			tried[g] = true
			if d := g.disagreement(math.MaxInt64); d != nil && d.Sides[0][0].Op.State == record.OpUnknown {
				for _, part := range slices.Concat(d.Sides...) {
					waits[part.Rank] = &wait{call: g.calls[part.Rank][part.Op.Seq], group: g}
				}
				return waits
			}
		}
	}
	return waits
}

// failedWaitOf finds a call that gloo retired because it timed out, which a dump does not tell from
// success: a rank's very last, of a kind that cannot succeed without a member that never issued it.
func (h *history) failedWaitOf(rank int) *wait {
	dump := h.dumps[rank]
	if dump.Backend != stdlib.Gloo || len(dump.Calls) == 0 {
		return nil
	}
	call := &dump.Calls[len(dump.Calls)-1]
	g := h.groups[rank][call.Group]
	needsAll := calls.Of(call.Name).NeedsEveryone(false)
	if needs := h.missing(g, call.Seq); needsAll && len(needs) > 0 && len(h.missing(g, call.Seq-1)) == 0 {
		return &wait{call, g, needs}
	}
	return nil
}

// overtaken reports whether a rank's dump is older than another's, which has the call that it
// waits in as finished and has gone on: the job was still moving between the two.
func (h *history) overtaken(w *wait) bool {
	return !w.call.Message && slices.ContainsFunc(w.group.members, func(member int) bool {
		next := w.group.calls[member][w.call.Seq+1]
		return next != nil && next.State == record.OpFinished && calls.Of(next.Name).NeedsEveryone(false)
	})
}

// answers reports whether peer has the other half of a message outstanding.
func (h *history) answers(peer, rank int, half *flight.Call) bool {
	return slices.ContainsFunc(h.dumps[peer].Calls, func(call flight.Call) bool {
		return call.State == record.OpIssued && call.Group == half.Group && call.Name != half.Name && call.Peer != nil && *call.Peer == rank
	})
}

// disagreement finds the first collective, up to a number, for which members made different calls.
func (g *group) disagreement(upTo int64) *calls.Difference {
	parts := map[int64][]calls.Part{}
	for _, member := range g.members {
		for number, call := range g.calls[member] {
			if number <= upTo && call.Name != "coalesced" {
				parts[number] = append(parts[number], calls.Part{Rank: member, Op: &call.Op})
			}
		}
	}
	for _, number := range slices.Sorted(maps.Keys(parts)) {
		if d := calls.Compare(parts[number]); d != nil {
			return d
		}
	}
	return nil
}
