# Ridge regression on standardised features: Rscript ridge.R INPUT OUTPUT LAMBDA
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) as.matrix(read.csv(file.path(arguments[1], name)))
train <- read("train_data.csv")
Y <- 2 * read("train_target.csv") - 1  # rows x labels, from 0/1 to +1 or -1

centre <- colMeans(train)
spread <- sqrt(colMeans(sweep(train, 2, centre)^2))
spread[spread < 1e-12] <- 1
X <- scale(train, centre, spread)

W <- solve(crossprod(X) + as.numeric(arguments[3]) * diag(ncol(X)), crossprod(X, Y))
scores <- sweep(scale(read("test_data.csv"), centre, spread) %*% W, 2, colMeans(Y), "+")

answer <- cbind(scores > 0, scores)
colnames(answer) <- c(colnames(Y), paste0(colnames(Y), "_score"))
write.csv(answer, arguments[2], row.names = FALSE)
