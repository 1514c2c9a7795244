package window_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kafkaotel/kafka-otel/internal/window"
)

// A step "v@t" records v at t ms; "?t=avg/max/min" reads. The results are
// those of Kafka's Avg, Max and Min, with "none" for NaN.
func TestKafkaVectors(t *testing.T) {
	for name, steps := range map[string]string{
		"empty":                       "?0=none",
		"one window":                  "10@0 20@1000 60@2000 ?3000=30/60/10",
		"expiry after two windows":    "5@0 ?59999=5/5/5 ?60000=none",
		"expiry by the last sample":   "100@0 2@29000 ?88999=51/100/2 ?89000=none",
		"slots expire one by one":     "90@0 30@30000 ?45000=60/90/30 ?60000=30/30/30",
		"three slots":                 "9@0 1@29999 2@30000 3@60000 ?60000=3.75/9/1 4@90000 ?90000=3.5/4/3",
		"gap":                         "8@0 6@95000 2@105000 ?156000=4/6/2",
		"a read in the gap is unseen": "8@0 ?70000=none 6@95000 2@105000 ?156000=4/6/2",
		"negative samples":            "-3@0 -7@10 ?20=-5/-3/-7",
		"window boundary":             "30@0 ?29999=30/30/30 ?30000=30/30/30",
		"late first sample":           "?0=none 60@45000 ?50000=60/60/60",
	} {
		t.Run(name, func(t *testing.T) {
			const width = 30 * time.Second
			var stat window.Stat[int64]
			for step := range strings.FieldsSeq(steps) {
				var sample int64
				var ms time.Duration
				if _, err := fmt.Sscanf(step, "%d@%d", &sample, &ms); err == nil {
					stat.Record(sample, ms*time.Millisecond, width)
					continue
				}
				var want string
				_, err := fmt.Sscanf(step, "?%d=%s", &ms, &want)
				require.NoError(t, err)
				got := "none"
				if s := stat.Read(ms*time.Millisecond, width); s.Count > 0 {
					got = fmt.Sprintf("%v/%d/%d", s.Avg(), s.Max, s.Min)
				}
				assert.Equal(t, want, got, step)
			}
		})
	}
}

// naiveStat keeps every sample for ever, grouped into windows.
type naiveStat [][]timedSample

type timedSample struct {
	value int64
	at    time.Duration
}

func (n *naiveStat) record(s timedSample, width time.Duration) {
	if last := len(*n) - 1; last >= 0 && s.at-(*n)[last][0].at < width {
		(*n)[last] = append((*n)[last], s)
		return
	}
	*n = append(*n, []timedSample{s})
}

func (n *naiveStat) read(t *testing.T, now, width time.Duration) window.Summary[int64] {
	var values []int64
	var sum float64
	for _, group := range *n {
		live := now-group[len(group)-1].at < 2*width
		for _, s := range group {
			if age := now - s.at; live && age >= 3*width || !live && age < 2*width {
				t.Fatalf("the model has live=%v for a sample of age %v, with a window of %v", live, age, width)
			}
			if live {
				values = append(values, s.value)
				sum += float64(s.value)
			}
		}
	}
	if len(values) == 0 {
		return window.Summary[int64]{}
	}
	return window.Summary[int64]{Count: int64(len(values)), Sum: sum, Min: slices.Min(values), Max: slices.Max(values)}
}

func TestAgreesWithNaiveModel(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		width := time.Duration(1 + random.IntN(20))
		var stat window.Stat[int64]
		var model naiveStat
		var now time.Duration
		for range 200 {
			now += time.Duration(random.Int64N(1 + int64(width)*random.Int64N(4)))
			if random.IntN(3) > 0 {
				sample := random.Int64N(2001) - 1000
				stat.Record(sample, now, width)
				model.record(timedSample{sample, now}, width)
			}
			require.Equal(t, model.read(t, now, width), stat.Read(now, width), "seed %d at %d", seed, now)
		}
	}
}

func TestExtremesDoNotOverflow(t *testing.T) {
	var stat window.Stat[int64]
	stat.Record(math.MaxInt64, 0, math.MaxInt64)
	stat.Record(math.MaxInt64, 1, math.MaxInt64)
	got := stat.Read(time.Hour, math.MaxInt64)
	assert.Equal(t, int64(math.MaxInt64), got.Max)
	assert.Equal(t, float64(math.MaxInt64), got.Avg())
}
