// Package churn tests that memory and the export level off while topics and consumers come and go.
package churn
