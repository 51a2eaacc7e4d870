# Usage: Rscript glmnet.R FOLDER ROUNDS. Prints the best CPU time, then the mean deviance at each penalty.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
read <- function(name) unname(as.matrix(read.table(file.path(arguments[1], name))))
x <- read("x"); y <- drop(read("y")); folds <- drop(read("folds")); penalties <- drop(read("penalties"))
if (is.matrix(y)) colnames(y) <- c("time", "status")
best <- Inf
for (round in seq_len(as.integer(arguments[2]))) {
  time <- system.time(fit <- cv.glmnet(x, y, family = if (is.matrix(y)) "cox" else "binomial", foldid = folds, lambda = penalties))
  best <- min(best, time[["user.self"]] + time[["sys.self"]])
}
cat(sprintf("%.17g", c(best, fit$cvm)), sep = "\n")
