package capacity

import "time"

// Forecast is whether a reader keeps up. The zero value says nothing.
type Forecast struct {
	// Behind says that a consumer is working through a backlog, even if nothing else is known yet.
	Behind bool

	// CatchUp is the time until the slowest consumer has no backlog, and 0 unless every backlog shrinks.
	CatchUp time.Duration

	// Needed is how many consumers would keep up at [TargetLoad], and 0 if that is not known. The rest goes with it.
	Needed                int
	Consumers, Partitions int

	// Input is the records a second that arrive for all consumers, and Speed is how many one gets through.
	Input, Speed float64

	// Shortage is why a backlog does not shrink.
	Shortage Shortage

	// Busiest is the partition with the most input, if that is too much for one consumer.
	Busiest Busiest
}

// Busiest is a partition and its records a second. The zero value is none.
type Busiest struct {
	Topic     string
	Partition int32
	Input     float64
}

// Shortage is the value of the tag shortage. Alerts and monitors depend on these names.
type Shortage string

// The shortages.
const (
	FewConsumers  Shortage = "consumers"     // more would help
	HotPartition  Shortage = "hot_partition" // one gets far more than the others, and too much for a consumer
	FewPartitions Shortage = "partitions"    // another consumer would be given none
)

// TargetLoad is the share of their time for which the consumers needed would be busy. The rest works off backlogs.
const TargetLoad = 0.7

// Grows reports whether more records surely arrive than the consumers, or the busiest partition's one, get through.
func (f *Forecast) Grows() bool {
	return f.Shortage != "" && max(f.Input/float64(f.Consumers), f.Busiest.Input) > overload*f.Speed
}
