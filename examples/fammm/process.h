/* The process-wide state that the library leaves to its host. */
#ifndef FAMMM_PROGRAM_PROCESS_H
#define FAMMM_PROGRAM_PROCESS_H

/* Hold BLAS to one thread, widen the heap, silence htslib, and turn signals into errors. */
void prepare_process(char **argv);
/* Become the executable of that name in this one's folder, with the same arguments. Returns only
 * if that fails, with errno set. */
void hand_over(const char *name);
/* Whether SIGINT or SIGTERM has asked the program to stop. */
bool interrupted(void);
/* End by the signal received, if any, so that a calling shell stops too. */
void pass_on_interrupt(void);

#endif
