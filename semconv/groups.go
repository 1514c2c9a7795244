package semconv

import (
	"slices"
	"strings"
)

// GroupProtocol is the type of a group, and the value of the protocol tag.
type GroupProtocol string

// The protocols. A classic group may have any protocol type, such as connect.
const (
	ProtocolClassic  GroupProtocol = "classic"
	ProtocolConsumer GroupProtocol = "consumer" // KIP-848
	ProtocolShare    GroupProtocol = "share"
	ProtocolStreams  GroupProtocol = "streams"
	ProtocolUnknown  GroupProtocol = "unknown"
)

// GroupState is the state of a group, and the value of the state tag.
type GroupState string

// The states. [GroupProtocol.States] says which protocol has which.
const (
	StateEmpty               GroupState = "Empty"
	StatePreparingRebalance  GroupState = "PreparingRebalance"
	StateCompletingRebalance GroupState = "CompletingRebalance"
	StateNotReady            GroupState = "NotReady"
	StateAssigning           GroupState = "Assigning"
	StateReconciling         GroupState = "Reconciling"
	StateStable              GroupState = "Stable"
	StateDead                GroupState = "Dead"
	StateUnknown             GroupState = "Unknown"
)

// States returns the states that Kafka gives to a group of protocol p.
func (p GroupProtocol) States() []GroupState {
	switch p {
	case ProtocolClassic:
		return []GroupState{StateEmpty, StatePreparingRebalance, StateCompletingRebalance, StateStable, StateDead}
	case ProtocolConsumer:
		return []GroupState{StateEmpty, StateAssigning, StateReconciling, StateStable, StateDead}
	case ProtocolShare:
		return []GroupState{StateEmpty, StateStable, StateDead}
	case ProtocolStreams:
		return []GroupState{StateEmpty, StateNotReady, StateAssigning, StateReconciling, StateStable, StateDead}
	default:
		return nil
	}
}

// ParseGroupProtocol reads a protocol in any letter case. The empty string is
// classic, which was the only kind before groups had types.
func ParseGroupProtocol(text string) GroupProtocol {
	if text == "" {
		return ProtocolClassic
	}
	return spelled(text, ProtocolUnknown, ProtocolClassic, ProtocolConsumer, ProtocolShare, ProtocolStreams)
}

// ParseGroupState reads a state in any letter case, with or without
// underscores. AwaitingSync is the old name of CompletingRebalance.
func ParseGroupState(text string) GroupState {
	text = strings.ReplaceAll(text, "_", "")
	if strings.EqualFold(text, "AwaitingSync") {
		return StateCompletingRebalance
	}
	return spelled(text, StateUnknown, StateStable, StateEmpty, StatePreparingRebalance, StateCompletingRebalance,
		StateNotReady, StateAssigning, StateReconciling, StateDead)
}

func spelled[S ~string](text string, unknown S, known ...S) S {
	if i := slices.IndexFunc(known, func(name S) bool { return strings.EqualFold(string(name), text) }); i >= 0 {
		return known[i]
	}
	return unknown
}
