package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/internal/words"
)

// unknownGroup returns the error for a group that the watcher has not found, with the names that may have been meant.
func unknownGroup(ctx context.Context, client *kgo.Client, group string) error {
	ctx, cancel := context.WithTimeout(ctx, firstRoundTimeout)
	defer cancel()
	listed, err := kadm.NewClient(client).ListGroups(ctx)
	switch names := listed.Groups(); {
	case slices.Contains(names, group):
		return fmt.Errorf("the group %s is being deleted, or is of a kind that cannot be read", quoted(group))
	case len(names) > 0:
		return fmt.Errorf("there is no group %s. The nearest names are: %s", quoted(group), strings.Join(nearest(group, names), ", "))
	case err != nil:
		return fmt.Errorf("list the groups: %w", err)
	default:
		return fmt.Errorf("there is no group %s, and no other that this user may describe", quoted(group))
	}
}

func quoted(name string) string { return `"` + words.Printable(name) + `"` }

// nearest returns a few names, quoted. Those that contain what was typed, or are contained in it, come first.
func nearest(typed string, names []string) (found []string) {
	const shown = 3
	typed = strings.ToLower(strings.TrimSpace(typed))
	scores := make(map[string]int, len(names))
	for _, name := range names {
		lower := strings.ToLower(name)
		if scores[name] = 2 * distance([]rune(typed), []rune(lower)); scores[name] > 2 && len(lower) > 2 && (strings.Contains(lower, typed) || strings.Contains(typed, lower)) {
			scores[name] = 3 // Only one slip of a finger is more likely.
		}
	}
	names = slices.SortedFunc(slices.Values(names), func(a, b string) int {
		return cmp.Or(cmp.Compare(scores[a], scores[b]), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	for _, name := range names[:min(len(names), shown)] {
		found = append(found, quoted(name))
	}
	return found
}

// distance counts the characters to add, drop, change or swap with a neighbour to turn a into b.
func distance(a, b []rune) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, last, row = last, row, older
		row[0] = i + 1
		for j := range b {
			row[j+1] = min(last[j], row[j], last[j+1]) + 1
			if a[i] == b[j] {
				row[j+1] = last[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
