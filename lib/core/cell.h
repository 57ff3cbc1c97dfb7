/* What the text of one cell, or of one column name, means. Only ASCII letters have a case here,
 * so a host's locale changes nothing. */
#ifndef FAMMM_CORE_CELL_H
#define FAMMM_CORE_CELL_H

/* Empty, NA, ".", NaN and the like. */
bool fammm_cell_is_missing(const char *text);
/* A finite number with a decimal point or a decimal comma. */
bool fammm_cell_number(const char *text, double *value);
/* A number as a label, with whole numbers in full. `text` has FAMMM_NUMBER_ROOM bytes. */
const char *fammm_cell_print(double value, char *text);
/* 1 for TRUE, yes or case; 0 for FALSE, no or control; otherwise -1. */
int fammm_cell_truth(const char *text);

/* Equal but for letter case. */
bool fammm_same_word(const char *a, const char *b);
/* Equal but for letter case, spaces and punctuation: "Father ID" is "father_id". */
bool fammm_same_name(const char *a, const char *b);

#endif
