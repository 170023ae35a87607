package step

import "sync"

// cache keeps the values that were used last, by their hashes, in two generations of bounded size.
type cache struct {
	mu         sync.Mutex
	young, old map[string][]byte
	size       int // of the young
}

const generationBytes = 16 << 20

func (c *cache) get(hash string) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	value := c.young[hash]
	if value == nil && c.old[hash] != nil {
		value = c.old[hash]
		c.add(hash, value)
	}
	return value
}

func (c *cache) put(hash string, value []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.add(hash, value)
}

func (c *cache) add(hash string, value []byte) {
	if c.young == nil || c.size > generationBytes {
		c.young, c.old, c.size = map[string][]byte{}, c.young, 0
	}
	c.young[hash] = value
	c.size += len(value) + editOverhead
}
