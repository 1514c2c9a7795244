package produce

// rememberedSends is how many of its latest sends a Tracker knows the headers of, at the least.
const rememberedSends = 1 << 15

// recent is a map that forgets its older half when it is full. Nothing here locks.
type recent[K comparable, V any] struct{ newer, older map[K]V }

func (r *recent[K, V]) put(key K, value V) {
	if len(r.newer) == rememberedSends {
		r.newer, r.older = r.older, r.newer
		clear(r.newer)
	}
	if r.newer == nil {
		r.newer = map[K]V{}
	}
	r.newer[key] = value
}

func (r *recent[K, V]) get(key K) (value V, found bool) {
	if value, found = r.newer[key]; !found {
		value, found = r.older[key]
	}
	return value, found
}
