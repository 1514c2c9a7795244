package headers

import (
	"slices"
	"unsafe"

	"go.opentelemetry.io/otel/propagation"

	"github.com/kafkaotel/kafka-otel/internal/pipeline"
)

// SendFormat is the Format of a record that is produced. Neither of its own methods allocates.
type SendFormat[H any] interface {
	Format[H]

	// Pipeline returns the header that carries a hop's start on.
	Pipeline(hop *pipeline.Hop) H

	// First returns the first element of the list in room that has the shape of H.
	First(room *pipeline.Room) *H
}

// Pipeline returns the header that carries a hop's start on.
func (Plain[H]) Pipeline(hop *pipeline.Hop) H {
	_, value := hop.Header()
	return H{pipeline.Key, value}
}

// First returns the first element of room's list.
func (Plain[H]) First(room *pipeline.Room) *H { return (*H)(unsafe.Pointer(&room.TextKeys[0])) }

// CarryOn returns the headers to send a record with, which have the start of hop once. If hop is nil or has no
// start, they only lose what an earlier send has added. It never writes to headers, and allocates at most once.
func CarryOn[F SendFormat[H], H any](hop *pipeline.Hop, headers []H) []H {
	var format F
	carries := hop.Start() != 0
	goes := func(header H) bool { return format.Is(header, pipeline.Key) && (carries || isOurs[F](header)) }
	size, forwarded := len(headers), false
	for _, header := range headers {
		if goes(header) {
			size--
			forwarded = !isOurs[F](header) && string(format.Value(header)) == hop.Text()
		}
	}
	switch {
	case !carries && size == len(headers), forwarded && size == len(headers)-1:
		return headers
	case carries:
		size++
	case size == 0:
		return nil // Before Kafka 0.11, sarama fails a message even for an empty list.
	}
	list := emptyList[F](hop, size)
	for _, header := range headers {
		if !goes(header) {
			list = append(list, header)
		}
	}
	if carries {
		list = append(list, format.Pipeline(hop))
	}
	return list
}

// emptyList returns one with that capacity, in the hop's room if it can.
func emptyList[F SendFormat[H], H any](hop *pipeline.Hop, size int) []H {
	var format F
	if hop != nil && size <= pipeline.RoomSize {
		if room := hop.TakeRoom(); room != nil {
			return unsafe.Slice(format.First(room), size)[:0]
		}
	}
	return make([]H, 0, size)
}

// PipelineOnly returns a carrier that shows only the pipeline header of a consumed record, or nil if it has
// none. It points into the list, so it costs no allocation where a [Carrier] would, for a record that is passed by value.
func PipelineOnly[H ~plain](headers []H) propagation.TextMapCarrier {
	for i, header := range slices.Backward(headers) {
		if plain(header).Key == pipeline.Key {
			return single[H]{&headers[i]}
		}
	}
	return nil
}

// single is one header as a carrier, which is only read.
type single[H ~plain] struct{ header *H }

func (s single[H]) RawValue(key string) []byte {
	if header := plain(*s.header); header.Key == key {
		return header.Value
	}
	return nil
}

func (s single[H]) Get(key string) string { return string(s.RawValue(key)) }
func (s single[H]) Keys() []string        { return []string{plain(*s.header).Key} }
func (single[H]) Set(_, _ string)         {}
