/*
 * A small web log analyser with one real slowdown, which doc/tutorial.md finds and mends.
 * It makes up its own log, so it needs no input:
 *
 *	cc -O2 -g demo-program.c -o demo && ./demo [REQUESTS]
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_REQUESTS 1000000
#define VISITORS 6000
#define BUCKETS 65536
#define BATCH 10000
#define LINE_SIZE 96

struct request {
	uint32_t address;
	unsigned status, bytes, micros;
};

struct visitor {
	struct visitor *next;
	uint32_t address;
	unsigned long requests, bytes;
};

struct statistics {
	struct visitor *buckets[BUCKETS];
	unsigned long visitors, errors;
	unsigned worst_p99;
	uint32_t checksum;
};

static uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(*state >> 33);
}

/* As on a real site, the visitors come from a dozen networks. */
void write_line(char *line, uint64_t *random)
{
	static const char *const pages[] = { "/", "/search", "/cart", "/api/items", "/help" };
	uint32_t visitor = next_random(random) % VISITORS;
	uint32_t dice = next_random(random);

	snprintf(line, LINE_SIZE, "10.%u.%u.%u GET %s %u %u %u", visitor % 12, visitor / 12 % 100,
		 1 + visitor / 1200, pages[dice % 5], dice % 97 ? 200U : 500U, dice % 40000,
		 200 + next_random(random) % 9000);
}

static unsigned parse_number(const char **text)
{
	char *end;
	unsigned number = (unsigned)strtoul(*text, &end, 10);

	*text = *end ? end + 1 : end;
	return number;
}

static uint32_t parse_address(const char **text)
{
	uint32_t address = 0;

	for (int i = 0; i < 4; i++)
		address = address << 8 | parse_number(text);
	return address;
}

static void skip_word(const char **text)
{
	*text += strcspn(*text, " ");
	*text += strspn(*text, " ");
}

void parse_line(const char *line, struct request *request)
{
	request->address = parse_address(&line);
	skip_word(&line);
	skip_word(&line);
	request->status = parse_number(&line);
	request->bytes = parse_number(&line);
	request->micros = parse_number(&line);
}

static uint32_t bucket_of(uint32_t address)
{
	return address >> 16;
}

struct visitor *find_visitor(struct statistics *statistics, uint32_t address)
{
	struct visitor **bucket = &statistics->buckets[bucket_of(address)];
	struct visitor *visitor = *bucket;

	while (visitor && visitor->address != address)
		visitor = visitor->next;
	if (visitor)
		return visitor;

	visitor = calloc(1, sizeof(*visitor));
	if (!visitor) {
		perror("demo");
		exit(1);
	}
	visitor->address = address;
	visitor->next = *bucket;
	*bucket = visitor;
	statistics->visitors++;
	return visitor;
}

void count_request(struct statistics *statistics, const struct request *request)
{
	struct visitor *visitor = find_visitor(statistics, request->address);

	visitor->requests++;
	visitor->bytes += request->bytes;
	statistics->errors += request->status >= 500;
}

uint32_t checksum_line(uint32_t checksum, const char *line)
{
	for (; *line; line++)
		checksum = (checksum ^ (unsigned char)*line) * 16777619U;
	return checksum;
}

static int compare_times(const void *left, const void *right)
{
	unsigned a = *(const unsigned *)left, b = *(const unsigned *)right;

	return (a > b) - (a < b);
}

unsigned percentile(unsigned *times, size_t count, size_t percent)
{
	qsort(times, count, sizeof(*times), compare_times);
	return times[count * percent / 100];
}

void analyse_batch(struct statistics *statistics, size_t count, uint64_t *random)
{
	unsigned times[BATCH / 10], p99;
	char line[LINE_SIZE];

	for (size_t i = 0; i < count; i++) {
		struct request request;

		write_line(line, random);
		statistics->checksum = checksum_line(statistics->checksum, line);
		parse_line(line, &request);
		count_request(statistics, &request);
		times[i / 10] = request.micros; /* one in ten is enough for a percentile */
	}
	p99 = percentile(times, (count + 9) / 10, 99);
	if (p99 > statistics->worst_p99)
		statistics->worst_p99 = p99;
}

int main(int argc, char **argv)
{
	static struct statistics statistics;
	size_t requests = argc > 1 ? strtoul(argv[1], NULL, 10) : DEFAULT_REQUESTS;
	uint64_t random = 1;

	for (size_t done = 0; done < requests; done += BATCH)
		analyse_batch(&statistics, requests - done < BATCH ? requests - done : BATCH,
			      &random);
	printf("%zu requests from %lu visitors, %lu errors, worst p99 %u us, checksum %08x\n",
	       requests, statistics.visitors, statistics.errors, statistics.worst_p99,
	       statistics.checksum);
	return 0;
}
