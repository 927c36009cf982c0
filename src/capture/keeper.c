#include "capture/keeper.h"

#include "base/file.h"
#include "base/system.h"
#include "binary/cache.h"
#include "binary/object.h"

#define MAX_WAITING_JOBS 384

/* Trimming lists the whole cache, so it waits for this part of the limit to be added. */
#define TRIM_AFTER_ONE_IN 32

enum job_kind {
	JOB_BINARY,
	JOB_JIT_FILE,
	JOB_KALLSYMS,
};

struct job {
	struct job *next;
	enum job_kind kind;
	int fd, root_fd;
	struct build_id id;
	char name[];
};

struct keeper {
	struct notes *notes;
	u64 cache_limit, untrimmed_bytes;
	bool has_trimmed;
	pthread_t thread;
	bool has_thread;
	atomic_bool is_cancelled, skips_kallsyms;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct job *first, *last;
	u64 added, done;
	bool is_ending;
};

static struct error *trim_if_due(struct keeper *keeper, int fd)
{
	struct stat status;

	if (fstat(fd, &status) == 0)
		keeper->untrimmed_bytes += status.st_size;
	/* Short recordings add little each, so the first addition always counts as enough. */
	if (keeper->has_trimmed &&
	    keeper->untrimmed_bytes < keeper->cache_limit / TRIM_AFTER_ONE_IN)
		return NULL;
	keeper->untrimmed_bytes = 0;
	keeper->has_trimmed = true;
	return cache_trim(keeper->cache_limit);
}

/* Such a file would push all else out of the cache. */
static bool is_too_large(struct keeper *keeper, const struct job *job)
{
	struct stat status;

	if (fstat(job->fd, &status) != 0 || (u64)status.st_size <= keeper->cache_limit / 2)
		return false;
	notes_warn(keeper->notes, "%s is not kept, since it would take over half of --cache-size",
		   job->name);
	return true;
}

static struct error *carry_out(struct keeper *keeper, const struct job *job)
{
	bool is_new = job->kind != JOB_BINARY || !cache_has(&job->id);

	if (job->kind == JOB_KALLSYMS)
		return keeper->skips_kallsyms ? NULL : cache_keep_kallsyms(&keeper->skips_kallsyms);
	if (is_new && is_too_large(keeper, job))
		return NULL;
	if (job->kind == JOB_BINARY)
		TRY(cache_keep_file(job->fd, job->name, &job->id, &keeper->is_cancelled));
	else
		TRY(cache_keep_jit_file(job->fd, &job->id, job->name, &keeper->is_cancelled));
	if (job->kind == JOB_BINARY && is_new)
		TRY(cache_keep_debug_file(job->fd, job->root_fd, job->name, &job->id,
					  &keeper->is_cancelled));
	return is_new ? trim_if_due(keeper, job->fd) : NULL;
}

static struct job *next_job(struct keeper *keeper)
{
	struct job *job;

	pthread_mutex_lock(&keeper->lock);
	while (!keeper->first && !keeper->is_ending)
		pthread_cond_wait(&keeper->changed, &keeper->lock);
	job = keeper->first;
	if (job)
		keeper->first = job->next;
	pthread_mutex_unlock(&keeper->lock);
	return job;
}

static void *run(void *argument)
{
	struct keeper *keeper = argument;
	bool has_warned = false;
	struct job *job;

	while ((job = next_job(keeper))) {
		struct error *err = keeper->is_cancelled ? NULL : carry_out(keeper, job);

		if (err && !has_warned)
			notes_warn(keeper->notes,
				   "%s\nBinaries that change or vanish will lose their names. Set "
				   "PERF_BUILDID_DIR to another folder, or pass -N to keep none.",
				   err->message);
		has_warned |= err != NULL;
		error_free(err);
		fd_drop(&job->fd);
		fd_drop(&job->root_fd);
		free(job);
		pthread_mutex_lock(&keeper->lock);
		keeper->done++;
		pthread_cond_broadcast(&keeper->changed);
		pthread_mutex_unlock(&keeper->lock);
	}
	return NULL;
}

struct error *keeper_start(u64 cache_limit, struct notes *notes, struct keeper **ret)
{
	SCOPED(keeper_drop) struct keeper *keeper = calloc(1, sizeof(*keeper));

	if (!keeper)
		return error_no_memory();
	keeper->notes = notes;
	keeper->cache_limit = cache_limit;
	pthread_mutex_init(&keeper->lock, NULL);
	pthread_cond_init(&keeper->changed, NULL);
	object_guard_against_truncation();
	TRY(thread_start(&keeper->thread, "cprof-keep", run, keeper));
	keeper->has_thread = true;
	*ret = STEAL(keeper);
	return NULL;
}

void keeper_destroy(struct keeper *keeper)
{
	if (!keeper)
		return;
	keeper_cancel(keeper);
	pthread_mutex_lock(&keeper->lock);
	keeper->is_ending = true;
	pthread_cond_broadcast(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
	if (keeper->has_thread)
		pthread_join(keeper->thread, NULL);
	pthread_cond_destroy(&keeper->changed);
	pthread_mutex_destroy(&keeper->lock);
	free(keeper);
}

bool keeper_has_room(struct keeper *keeper)
{
	bool has_room;

	pthread_mutex_lock(&keeper->lock);
	has_room = keeper->added - keeper->done < MAX_WAITING_JOBS;
	pthread_mutex_unlock(&keeper->lock);
	return has_room;
}

static struct error *add(struct keeper *keeper, enum job_kind kind, int *fd, int *root_fd,
			 const char *name, const struct build_id *id)
{
	size_t name_size = strlen(name) + 1;
	struct job *job = malloc(sizeof(*job) + name_size);

	if (!job)
		return error_no_memory();
	*job = (struct job){ .kind = kind, .fd = *fd, .root_fd = *root_fd, .id = *id };
	memcpy(job->name, name, name_size);
	*fd = *root_fd = -1;
	pthread_mutex_lock(&keeper->lock);
	*(keeper->first ? &keeper->last->next : &keeper->first) = job;
	keeper->last = job;
	keeper->added++;
	pthread_cond_broadcast(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
	return NULL;
}

struct error *keeper_add_binary(struct keeper *keeper, int *fd, int *root_fd, const char *path,
				const struct build_id *id)
{
	return add(keeper, JOB_BINARY, fd, root_fd, path, id);
}

struct error *keeper_add_jit_file(struct keeper *keeper, int *fd, const char *name,
				  const struct build_id *recording_id)
{
	return add(keeper, JOB_JIT_FILE, fd, &(int){ -1 }, name, recording_id);
}

struct error *keeper_add_kallsyms(struct keeper *keeper)
{
	return add(keeper, JOB_KALLSYMS, &(int){ -1 }, &(int){ -1 }, "", &(struct build_id){ 0 });
}

void keeper_await(struct keeper *keeper)
{
	u64 goal;

	pthread_mutex_lock(&keeper->lock);
	goal = keeper->added;
	while (keeper->done < goal)
		pthread_cond_wait(&keeper->changed, &keeper->lock);
	pthread_mutex_unlock(&keeper->lock);
}

void keeper_skip_kallsyms(struct keeper *keeper)
{
	keeper->skips_kallsyms = true;
}

void keeper_cancel(struct keeper *keeper)
{
	keeper->is_cancelled = true;
	keeper_skip_kallsyms(keeper);
}
