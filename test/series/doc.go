// Package series counts the series that a pod exports on each client, with and without views.Essential.
package series
