// Package watermill tests otelsarama's tracer and middleware against the real Watermill.
package watermill
