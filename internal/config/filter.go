package config

import (
	"fmt"
	"regexp"
	"slices"
)

// Patterns are regular expressions, as they were given.
type Patterns struct{ Include, Exclude []string }

// Filter chooses names. The zero value takes all.
type Filter struct{ include, exclude []*regexp.Regexp }

// Compile takes what the names are of, for an error.
func (p Patterns) Compile(kind string) (f Filter, err error) {
	if f.include, err = WholeNames(kind, p.Include...); err == nil {
		f.exclude, err = WholeNames(kind, p.Exclude...)
	}
	return f, err
}

// WholeNames compiles patterns that must each match all of a name.
func WholeNames(kind string, patterns ...string) ([]*regexp.Regexp, error) {
	compiled := make([]*regexp.Regexp, len(patterns))
	for i, pattern := range patterns {
		// Alone first: inside the anchors, a stray bracket could pair up with ours.
		_, err := regexp.Compile(pattern)
		if err == nil {
			compiled[i], err = regexp.Compile(`(?s)^(?:` + pattern + `)$`)
		}
		if err != nil {
			return nil, fmt.Errorf("the pattern %q for %s is no regular expression, in which .* stands for any text: %w", pattern, kind, err)
		}
	}
	return compiled, nil
}

// Takes reports whether name is included, and not excluded.
func (f *Filter) Takes(name string) bool {
	matches := func(r *regexp.Regexp) bool { return r.MatchString(name) }
	return (len(f.include) == 0 || slices.ContainsFunc(f.include, matches)) && !slices.ContainsFunc(f.exclude, matches)
}
